"""From what users give to one matrix: files, sheets, gene ids, units and joins."""
