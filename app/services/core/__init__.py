"""What every feature stands on: the archive and its transactions, actors and permissions, the audit log, daily backups,
the kinds of input value, paging and secrets.

It knows no feature. Connections and tables are left to `app.db`.

Terms: the *archive* is one federation's database with its settings. A *reading* is a snapshot of it, and a
*writing* is one change, stored whole or not at all. An *actor* is whoever makes the change.
"""
