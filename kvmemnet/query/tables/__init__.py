"""O for tables: scores the steps, finds the likeliest paths and reads the slots along them."""
