"""G for tables that come with no training questions: a key is a name with a relation."""
