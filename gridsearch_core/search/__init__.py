"""How is an index read? From a query to hits, and browsing."""
