"""What repeats in a collection: each stored picture is a query, and the matches are gathered into groups."""
