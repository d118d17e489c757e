"""A season's sheet that is edited at random, and a secretary who says that the sheet is right."""

NAMES = ["Anne Berg", "Brit Lund", "Cato Moe", "Dina Vik", "Egil Rud"]
_THE_SHEET_IS_RIGHT = ("on_overlap=skip", "on_edit=correct", "void=", "day_order=top_first", "accept=similar_name")


def some_row(dice, days):
    length = dice.choice([5, 7])
    return [f"2025-03-{dice.randint(1, days):02}", *dice.sample(NAMES, 2), length, dice.randrange(5), "Kveld"]


def edit(dice, rows, days):
    row = dice.choice(rows)
    match dice.choice(["add", "copy", "score", "swap", "length", "day", "remove", "misspell", "reorder", "event"]):
        case "add":
            rows.insert(dice.randint(0, len(rows)), some_row(dice, days))
        case "copy":
            rows.insert(dice.randint(0, len(rows)), list(row))
        case "score":
            row[4] = dice.randrange(5)
        case "swap":
            row[1], row[2] = row[2], row[1]
        case "length":
            row[3] += 2
        case "day":
            row[0] = some_row(dice, days)[0]
        case "remove" if rows[1:]:
            rows.remove(row)
        case "misspell":
            row[dice.choice([1, 2])] += "e"
        case "reorder":
            dice.shuffle(rows)
        case "event":
            for each in rows:
                each[5] = each[5] + " II" if each[5] == row[5] and each is not row else each[5]
            row[5] += " II"


def as_sheet(rows):
    lines = (f"{day},{winner},{loser},{n},{n}-{lost},{event}\n" for day, winner, loser, n, lost, event in rows)
    return "date,winner,loser,length,score,event\n" + "".join(lines)


def import_and_answer(api, sheet, **options):
    """Knows no parameter beforehand: each comes from a question. Returns the receipt."""
    answers = list(options.items())
    for _ in range(4):
        response = api.send("POST", "/imports", params=answers, files={"file": ("sheet.csv", sheet)})
        if response.status_code == 201:
            return response.json()
        assert response.status_code == 409, response.text
        for question in response.json()["questions"]:
            given = [(each["parameter"], each["value"]) for each in question["choices"]]
            answers.append(next((x for x in given if "=".join(x).startswith(_THE_SHEET_IS_RIGHT)), given[0]))
    raise AssertionError(f"It goes on asking: {response.text}")
