"""Workbooks (xlsx, xls and ods) to grids of cells."""
