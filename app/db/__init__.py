"""Tables, transactions and migrations, which behave alike on SQLite and PostgreSQL.

`database` opens transactions. `tables` defines the schema from the parts in `columns`, and `rows` has classes for the
rows that are passed around whole. `bulk` reads and writes many rows quickly, and `schema` runs the migrations.
What the rows mean is left to the services. Begin with `database`, and then `tables`.
"""
