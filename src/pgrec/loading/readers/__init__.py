"""Readers: from a source's bytes to `Table` objects, whose cells are all text.

`sources.SourceReader.read_tables` is the entry point. It detects the format and calls `delimited`,
`json_lines`, `workbook`, `dataframe` or `database`.
"""
