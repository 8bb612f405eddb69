"""G for running text: a key is a sentence with its title, and its value is read among its neighbours."""
