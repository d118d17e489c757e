// An event's places, brackets and grids. pdf_file.py has written every text.
#let data = json(bytes(sys.inputs.data))
#let (ink, faint, band, red) = (luma(15), luma(95), luma(242), rgb("#9d1c20"))

#set document(title: data.title, date: none)
#set text(font: "Libertinus Serif", lang: data.lang, size: 9.5pt, fill: ink, number-width: "tabular")
#set par(leading: 0.4em)
// A word that is longer than any line may break anywhere.
#show regex("\\S{22,}"): word => word.text.clusters().join(sym.zws)
#set page(
  paper: "a4",
  margin: (x: 13mm, top: 15mm, bottom: 18mm),
  footer: text(7.5pt, fill: faint, (data.title, data.subtitle, data.respelt).filter(part => part != "").join(" · ")),
)

#grid(columns: (1fr, auto), column-gutter: 6mm, align: bottom, text(22pt, weight: "bold", data.title), text(10.5pt, data.subtitle))
#v(2.5mm, weak: true)
#line(length: 100%, stroke: 1.6pt + red)

#let titled(each, size, above) = block(sticky: true, above: above, below: 2.2mm, {
  if each.text != "" { text(size, weight: "bold", each.text) + h(3mm) }
  text(fill: faint, each.remark)
})

#let places(each) = {
  let down = calc.max(calc.ceil(each.rows.len() / 3), calc.min(each.rows.len(), 4))
  let panel(rows) = grid(
    columns: (7mm, 1fr, auto),
    inset: (x: 1mm, y: 1mm),
    align: (right, left, right),
    fill: (_, y) => if calc.even(y) { band },
    ..rows.enumerate().map(((n, (place, is-repeated, name, remark, record))) => (
      if n == 0 or not is-repeated { place },
      text(weight: if place == "1" { "bold" } else { "regular" }, name) + if remark != "" { text(0.85em, fill: faint, " " + remark) },
      text(fill: faint, record),
    )).flatten(),
  )
  grid(columns: (1fr,) * 3, column-gutter: 5mm, ..each.rows.chunks(down).map(panel))
}

#let rows(each) = grid(
  columns: each.columns.map(column => if column.kind == "text" and column.key != "round" { 1fr } else { auto }),
  inset: (x: 2mm, y: 1.2mm),
  align: each.columns.map(column => if column.kind in ("text", "date") { left } else { right }),
  fill: (_, y) => if calc.odd(y) { band },
  grid.header(..each.columns.map(column => text(0.85em, weight: "bold", column.heading))),
  ..each.rows.flatten(),
)

#let cross(each) = {
  let count = each.heads.len() - 4
  set text(if count > 10 { 7pt } else { 9pt })
  block(breakable: false, grid(
    columns: (9mm, 6mm, 40mm, ..(calc.min(14mm, 116mm / count),) * count, 12mm),
    inset: (x: 0.8mm, y: 1.3mm),
    align: (x, _) => horizon + if x == 2 { left } else { center },
    stroke: (x, y) => if y > 0 { 0.4pt + luma(170) },
    fill: (x, y) => if each.crossed and y > 0 and x == y + 2 { luma(215) } else if x == 1 and y > 0 { band },
    ..each.heads.map(head => text(0.85em, weight: "bold", head)),
    ..each.rows.flatten(),
  ))
}

#let bracket(each) = {
  let (width, gap) = (40mm, 8mm)
  let heading-of(column) = block(width: width, inset: (top: 0.6mm), text(8pt, fill: faint, weight: "bold", column.heading))
  let tie(slot) = block(width: width, stroke: 0.5pt + faint, radius: 0.6mm, fill: white, grid(
    columns: (1fr, auto),
    inset: (x: 1.2mm, y: 1.1mm),
    align: (left, right),
    ..slot.sides.map(((name, score, won)) => (name, score).map(cell => text(8.5pt, weight: if won { "bold" } else { "regular" }, cell))).flatten(),
  ))
  context {
    let ties = each.columns.map(column => column.slots.filter(slot => slot.sides.len() > 0)).flatten()
    let height = calc.max(9mm, ..ties.map(slot => measure(tie(slot)).height)) + 2mm
    let top = calc.max(2.5mm, ..each.columns.map(column => measure(heading-of(column)).height)) + 2.5mm
    let stroke = 0.5pt + faint
    block(breakable: false, width: 100%, height: top + each.rows * height, for (n, column) in each.columns.enumerate() {
      let x = n * (width + gap)
      place(dx: x, heading-of(column))
      for slot in column.slots {
        let (y, half) = (top + (slot.row + slot.rows / 2) * height, slot.rows * height / 2)
        if slot.fed { place(line(start: (x - gap / 2, y), end: (x + width, y), stroke: stroke)) }
        if slot.lead != "none" {
          let turn = (straight: 0mm, down: half, up: -half).at(slot.lead)
          place(line(start: (x + width, y), end: (x + width + gap / 2, y), stroke: stroke))
          place(line(start: (x + width + gap / 2, y), end: (x + width + gap / 2, y + turn), stroke: stroke))
        }
        if slot.sides.len() > 0 { place(dx: x, dy: y - measure(tie(slot)).height / 2, tie(slot)) }
      }
    })
  }
}

#for each in data.blocks {
  if each.kind == "class" { titled(each, 16pt, 7mm) }
  else if each.kind == "stage" { titled(each, 11.5pt, 4.5mm) }
  else if each.kind == "note" { block(above: 1.5mm, text(7.5pt, fill: faint, each.text)) }
  else if each.kind == "squad" { block(above: 2.2mm, text(weight: "bold", each.text) + h(3mm) + each.remark) }
  else if each.kind == "side" { titled(each, 9.5pt, 3.5mm) }
  else { (places: places, rows: rows, cross: cross, bracket: bracket).at(each.kind)(each) }
}
