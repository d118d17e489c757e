"""Tables, transactions and migrations, alike on SQLite and PostgreSQL. What rows mean is left to the services."""
