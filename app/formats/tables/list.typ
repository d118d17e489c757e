// One page of the printed list. pdf_file.py has split its rows into panels, and written every cell.
#let data = json(bytes(sys.inputs.data))
#let (ink, faint, band, red, green) = (luma(15), luma(95), luma(242), rgb("#9d1c20"), rgb("#1d6b3c"))

// A short list is set larger and looser than a full page.
#let row-height = calc.min(7.5mm, 236mm / calc.max(data.down, 1))
#let size = calc.min((11pt, 9.5pt, 8.6pt).at(data.across - 1), row-height * 0.9)
#let gap = 1.1mm

// One line in the room given: narrowed a little if that is enough, and else cut short.
#let fit(whole, room) = context {
  let body = whole
  let width = measure(body).width
  if width <= room { return box(width: room, body) }
  let letters = body.clusters()
  while width > room * 1.25 and letters.len() > 1 {
    letters = letters.slice(0, calc.min(letters.len() - 1, calc.ceil(letters.len() * (room * 1.25 / width))))
    body = letters.join().trim() + "…"
    width = measure(body).width
  }
  box(width: room, scale(x: calc.min(room / width, 1) * 100%, origin: left, reflow: true, box(width: width + 1pt, body)))
}

#set document(title: data.title)
#set text(font: "Libertinus Serif", lang: data.lang, size: size, fill: ink, number-width: "tabular")
#set page(
  paper: "a4",
  margin: (x: 13mm, top: 33mm, bottom: 21mm),
  header-ascent: 3mm,
  footer-descent: 2.5mm,
  header: {
    grid(
      columns: (1fr, auto),
      align: bottom,
      text(24pt, weight: "bold", fit(data.title, 112mm)), text(10.5pt, data.subtitle),
    )
    v(2.5mm, weak: true)
    line(length: 100%, stroke: 1.6pt + red)
  },
  footer: {
    set text(7.5pt, fill: faint)
    set par(leading: 0.45em)
    line(length: 100%, stroke: 0.4pt + faint)
    v(1.5mm, weak: true)
    let number = if data.pages > 1 [#data.page / #data.pages]
    grid(columns: (1fr, auto), column-gutter: 6mm, data.notes, number)
  },
)

#let mark(body) = {
  let (colour, arrow) = if body.starts-with("▲") { (green, "▲") } else if body.starts-with("▼") { (red, "▼") } else { (faint, "") }
  set text(0.85em, fill: colour)
  text(font: "DejaVu Sans Mono", arrow) + body.trim(arrow, at: start)
}
#let heading-of(column) = text(0.8em, weight: "bold", column.heading)

#let panel-width = (184mm - 6mm * (data.across - 1)) / data.across
#let room = panel-width - 2 * gap * data.columns.len()
#let needs(size) = data.columns.map(column => {
  let body = if column.kind != "text" { strong(column.widest) } else if column.key == "name" { column.widest } else { text(0.88em, column.widest) }
  calc.max(..(body, heading-of(column)).map(each => measure(text(size, each)).width))
})

#context {
  // The type shrinks, though not below 7 points, until the names and the clubs fit whole.
  let size = calc.max(7pt, size * calc.min(1, room / needs(size).sum()))
  set text(size)
  let needed = needs(size).zip(data.columns.map(column => column.kind == "text"))
  let (words, figures) = (true, false).map(kind => needed.filter(((_, is-text)) => is-text == kind).map(array.first).sum())
  let widths = needed.map(((width, is-text)) => 2 * gap + if is-text { (room - figures) * (width / words) } else { width })

  let cell(body, column, width) = if column.key == "name" {
    fit(body, width - 2 * gap)
  } else if column.kind == "text" {
    text(0.88em, fill: faint, fit(body, width - 2 * gap))
  } else if column.kind == "movement" {
    mark(body)
  } else if column.kind in ("rating", "points") {
    strong(body)
  } else { body }

  let panel(rows) = grid(
    columns: widths,
    rows: (4.6mm, row-height),
    inset: (x: gap),
    align: (x, _) => horizon + if data.columns.at(x).kind in ("text", "movement") { left } else { right },
    fill: (_, y) => if y > 0 and calc.even(y) { band },
    ..data.columns.map(heading-of),
    grid.hline(stroke: 0.5pt + ink),
    ..rows.map(row => row.zip(data.columns, widths).map(parts => cell(..parts))).flatten(),
  )
  grid(columns: (panel-width,) * data.across, column-gutter: 6mm, ..data.panels.map(panel))
}
