"""A season's sheet that is edited at random, and a secretary who says that the sheet is right."""

NAMES = ["Anne Berg", "Brit Lund", "Cato Moe", "Dina Vik", "Egil Rud"]
DAY, WINNER, LOSER, LENGTH, SCORE, EVENT = range(6)
"""The cells of a row."""
_THE_SHEET_IS_RIGHT = ("on_overlap=skip", "on_edit=correct", "void=", "day_order=top_first", "accept=similar_name")


def some_row(dice, days):
    """Return a random row: day, winner, loser, length, the loser's score and event."""
    length = dice.choice([5, 7])
    return [f"2025-03-{dice.randint(1, days):02}", *dice.sample(NAMES, 2), length, dice.randrange(5), "Kveld"]


def edit(dice, rows, days):
    """Change the rows in one random way, as a secretary might."""
    row = dice.choice(rows)
    match dice.choice(["add", "copy", "score", "swap", "length", "day", "remove", "misspell", "reorder", "event"]):
        case "add":
            rows.insert(dice.randint(0, len(rows)), some_row(dice, days))
        case "copy":
            rows.insert(dice.randint(0, len(rows)), list(row))
        case "score":
            row[SCORE] = dice.randrange(5)
        case "swap":
            row[WINNER], row[LOSER] = row[LOSER], row[WINNER]
        case "length":
            row[LENGTH] += 2
        case "day":
            row[DAY] = some_row(dice, days)[DAY]
        case "remove" if rows[1:]:
            rows.remove(row)
        case "misspell":
            row[dice.choice([WINNER, LOSER])] += "e"
        case "reorder":
            dice.shuffle(rows)
        case "event":
            for each in [each for each in rows if each[EVENT] == row[EVENT]]:
                each[EVENT] += " II"


def as_sheet(rows):
    """Return the rows as CSV."""
    lines = (f"{day},{winner},{loser},{n},{n}-{lost},{event}\n" for day, winner, loser, n, lost, event in rows)
    return "date,winner,loser,length,score,event\n" + "".join(lines)


def import_and_answer(api, sheet, **options):
    """Import a sheet, answering each question from its own choices, and return the receipt."""
    answers = list(options.items())
    for _ in range(4):
        response = api.send("POST", "/imports", params=answers, files={"file": ("sheet.csv", sheet)})
        if response.status_code == 201:
            return response.json()
        assert response.status_code == 409, response.text
        for question in response.json()["questions"]:
            given = [(each["parameter"], each["value"]) for each in question["choices"]]
            wanted = [answer for answer in given if "=".join(answer).startswith(_THE_SHEET_IS_RIGHT)]
            answers.append((wanted or given)[0])
    raise AssertionError(f"It goes on asking: {response.text}")
