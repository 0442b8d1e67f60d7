"""How is an index on another machine read? Both sides of the exchange, and several indexes as one view."""
