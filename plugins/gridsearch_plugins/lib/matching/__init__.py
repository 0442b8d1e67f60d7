"""From a query's words and codes to the stored rows that resemble them."""
