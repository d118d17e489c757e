"""What the service gives out: rankings, records, editions, profiles, statements, reports, files, news and changes.

Publishing or withdrawing an edition changes the archive, and so does noting a new day in the feed. All else only reads.
The rule for who is listed is left to `app.rating`, and writing each file format to `app.formats`.

Terms: a *ranking* is the list on some date, worked out when it is asked for. An *edition* is a ranking that has been
published, and stays as it was. A *proof* is an edition as it would be published now. A *report* is the figures of an
event or a club. An *export* is any of them as a file, and a *pack* is the exports for one issue of the magazine.

Begin with `rankings.ranking`. Then `publishing.publish` freezes such a list as an edition, and `exports` and
`downloads` make files of both. `movements` compares a ranking with an earlier day's, and `week` has the rest of the
front page.
"""
