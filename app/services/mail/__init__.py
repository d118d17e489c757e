"""Writing and sending the mail that other features have queued.

Queueing is left to `core.mail_queue`, addresses to `accounts`, and talking to the mail server to `app.smtp`.

Terms: a *letter* is the subject and the text of a mail. It is written when the mail is sent, from what holds then.

Begin with `sending.py`. `letters.py` has what each kind of mail says.
"""
