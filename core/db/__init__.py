"""PostgreSQL: transactions, locks, paging and full-text search."""
