"""How does an index change? Sync, learning the vocabulary, upkeep, splitting and merging."""
