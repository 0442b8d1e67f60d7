"""How are shards searched? Folders as one view, and servers by sending the query to each."""
