// One page of the printed list. pdf_file.py has split its rows into panels, and written every cell.
#let data = json(bytes(sys.inputs.data))
#let (ink, faint, band, red, green) = (luma(15), luma(95), luma(242), rgb("#9d1c20"), rgb("#1d6b3c"))
#let gap = 1.1mm

// A text in the room given: narrowed a little if that is enough, and else wrapped. A word breaks only if it must.
#let fit(body, room, size) = {
  let measure(part) = std.measure(text(size, part))
  let width = measure(body).width
  if width <= room - 0.1pt { return body }
  if width <= room * 1.25 {
    return box(width: room, scale(x: calc.min(room / width, 1) * 100%, origin: left, reflow: true, box(width: width + 1pt, body)))
  }
  let breakable(part) = if measure(part + "-").width > room { part.clusters().join(sym.zws) } else { part }
  block(width: room, body.split(" ").map(word => word.split("-").map(breakable).join("-")).join(" "))
}

#set document(title: data.title, date: none)
#set text(font: "Libertinus Serif", lang: data.lang, fill: ink, number-width: "tabular")
#set par(leading: 0.4em, spacing: 0pt)
#set block(spacing: 0pt)
#set page(paper: "a4", margin: (x: 13mm, top: 19mm, bottom: 11mm))

#let mark(body) = {
  let (colour, arrow) = if body.starts-with("▲") { (green, "▲") } else if body.starts-with("▼") { (red, "▼") } else { (faint, "") }
  set text(0.85em, fill: colour)
  text(font: "DejaVu Sans Mono", arrow) + body.trim(arrow, at: start)
}
#let heading-of(column) = text(0.8em, weight: "bold", column.heading)
#let panel-width = (184mm - 6mm * (data.across - 1)) / data.across
#let room = panel-width - 2 * gap * data.columns.len()

#let needs(size) = data.columns.map(column => {
  let body = if column.kind != "text" or column.key in ("record", "value") { strong(column.widest) } else if column.key == "name" { column.widest } else { text(0.88em, column.widest) }
  calc.max(..(body, heading-of(column)).map(each => measure(text(size, each)).width))
})

// The ten longest words in each column of text. One of more than 20 letters is left to be broken.
#let long-words = data.columns.enumerate().map(((index, column)) => if column.kind != "text" { () } else {
  let words = data.panels.join().map(row => row.at(index).split(regex("[ -]"))).flatten().dedup()
  let ordinary = words.filter(word => word.clusters().len() <= 20).sorted(key: word => -word.clusters().len())
  ordinary.slice(0, calc.min(10, ordinary.len()))
})

#let panels(row-height) = {
  // A short list is set larger and looser than a full page. The type shrinks, to 7 points, to keep texts on one line.
  let size = calc.min((11pt, 9.5pt, 8.6pt).at(data.across - 1), row-height * 0.9)
  let size = calc.max(7pt, size * calc.min(1, room / needs(size).sum()))
  let needed = needs(size).zip(data.columns.map(column => column.kind == "text"))
  let (words, figures) = (true, false).map(kind => needed.filter(((_, is-text)) => is-text == kind).map(array.first).sum(default: 0pt))
  // Where even that leaves the texts no room, the table grows wider, and the page scales it down.
  let spare = calc.max(room - figures, words / 2)
  let widths = needed.map(((width, is-text)) => 2 * gap + if is-text { spare * (width / words) } else if words == 0pt { width + spare / needed.len() } else { width })
  // A column of text is never narrower than its longest word.
  let widths = widths.zip(data.columns, long-words).map(((width, column, words)) => {
    let type-size = if column.key == "name" { size } else { size * 0.88 }
    calc.max(width, ..words.map(word => measure(text(type-size, word + "-")).width + 2 * gap + 0.1pt))
  })

  let cell(body, column, width) = if column.key == "name" {
    fit(body, width - 2 * gap, size)
  } else if column.key in ("record", "value") {
    strong(fit(body, width - 2 * gap, size))
  } else if column.kind == "text" {
    text(0.88em, fill: faint, fit(body, width - 2 * gap, size * 0.88))
  } else if column.kind == "movement" {
    mark(body)
  } else if column.key in ("rating", "points", "rating_after") {
    strong(body)
  } else { body }

  // In the table of records, each kind is named once, under a rule.
  let line-of(row, above) = {
    let cells = row.zip(data.columns, widths).map(parts => cell(..parts))
    if data.columns.first().key != "record" or above == none { return cells }
    if row.first() == above.first() { ([], ..cells.slice(1)) } else { (grid.hline(stroke: 0.5pt + ink), ..cells) }
  }

  let panel(rows) = grid(
    columns: widths,
    rows: (4.6mm, auto),
    inset: (_, y) => (x: gap, y: if y == 0 { 0pt } else { (row-height - size * 0.66) / 2 }),
    align: (x, _) => horizon + if data.columns.at(x).kind in ("text", "movement") and data.columns.at(x).key != "value" { left } else { right },
    fill: (_, y) => if y > 0 and calc.even(y) { band },
    ..data.columns.map(heading-of),
    grid.hline(stroke: 0.5pt + ink),
    ..rows.zip((none, ..rows)).map(pair => line-of(..pair)).flatten(),
  )
  let is-long(body, column, width) = column.kind == "text" and measure(text(size, body)).width > (width - 2 * gap) * 1.25
  (
    body: text(size, grid(columns: (widths.sum(),) * data.across, column-gutter: 6mm, ..data.panels.map(panel))),
    may-overflow: widths.sum() > panel-width + 0.1pt or data.panels.join().any(row => row.zip(data.columns, widths).any(parts => is-long(..parts))),
  )
}

#if data.stamp != "" { place(top + center, dy: -10mm, text(12pt, weight: "bold", fill: red, data.stamp)) }
#context {
  let subtitle = text(10.5pt, data.subtitle)
  let size = if data.title.len() > 60 { 16pt } else { 24pt }
  let title = {
    set text(size, weight: "bold")
    let room = 178mm - measure(subtitle).width
    context fit(data.title, room, size)
  }
  grid(columns: (1fr, auto), align: bottom, title, subtitle)
}
#v(2.5mm)
#line(length: 100%, stroke: 1.6pt + red)
#v(3mm)
#block(height: 1fr, width: 100%, layout(free => {
  let row-height = calc.min(7.5mm, (free.height - 5mm) / calc.max(data.down, 1))
  let (body, may-overflow) = panels(row-height)
  // Measuring lays the page out once more, which doubles its time and memory.
  if not may-overflow { return place(body) }
  let whole = measure(body)
  // Wrapped texts take room from the space between the rows, and then from the size of the page.
  while whole.height > free.height + 0.1pt and row-height > 3mm {
    row-height = calc.max(3mm, row-height * 0.85)
    body = panels(row-height).body
    whole = measure(body)
  }
  let factor = calc.min(1, free.height / whole.height, (free.width + 0.1pt) / whole.width)
  place(scale(factor * 100%, origin: top + left, block(width: whole.width, height: whole.height, body)))
}))
#v(2.5mm)
#set text(7.5pt, fill: faint)
#line(length: 100%, stroke: 0.4pt + faint)
#v(1.5mm)
#grid(columns: (1fr, auto), column-gutter: 6mm, data.notes + " " + data.respelt, if data.pages > 1 [#data.page / #data.pages])
