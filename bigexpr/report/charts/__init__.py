"""Charts are described once, then drawn either as SVG or by matplotlib.

Every `train` writes a report, and drawing its figures with matplotlib would be a large part of the
run. So pages use the small SVG writer, and matplotlib loads only for figure objects, PNG and PDF.
"""
