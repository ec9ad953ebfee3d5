"""Figures. Each is described once, and then drawn by a renderer that only lays it out.

`describe` turns results into the frozen records of `blocks`. `html`, `static` (SVG and PNG) and
`cli.blocks` (the terminal) render them. Charts that only the pages show are built in Plotly.
"""
