"""The report, and every form in which it is shown. Nothing is decided or signed here.

Start at `schema.Report`. `account` derives from it the few facts that an officer is told, which
`sentences`, `plain` and `steps` put into words, and `replies` into letters. `html`, `pdf`,
`extract` and `ci` render it. `evidence` writes the private files, which are no part of a report.
"""
