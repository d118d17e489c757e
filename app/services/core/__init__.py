"""What every feature stands on: transactions, permissions, the audit log, backups and the kinds of input value.

It leaves the features to the packages above it, and connections and tables to `app.db`.

Terms: the *archive* is one federation's database with its settings. A *reading* is a transaction that sees one state of
the archive, and a *writing* is one change, stored whole or not at all. An *actor* is whoever makes the change. The
*revision* marks the archive's last public change, and a *version* marks the state of one thing, for its ETag.

Begin with `archive.py`, and go on to `actors.py` and `audit.py`. Every change uses those three.
"""
