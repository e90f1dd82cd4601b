"""Charts, drawn by Vega as SVG while the page is made."""
