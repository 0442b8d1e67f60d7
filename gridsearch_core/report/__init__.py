"""Results as people read them: the HTML page, and the wording that it shares with the terminal."""
