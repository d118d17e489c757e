"""Looking after a whole archive: backups, verification, the doctor, each minute's work, handing over, and the demo.

Migrations are left to `app.db`, the service's own backups to `core`, and the bytes of a backup to `app.formats`.

Terms: *facts* are what people entered, and the rest is *derived*. To *verify* is to derive everything again and
compare, and to *rebuild* is to store the result. To *fetch* a backup is to take a new one off the machine.

Begin with `verification.py`, and then `backups.py`.
"""
