"""Plain functions that own the transactions, and the only callers of the engine."""
