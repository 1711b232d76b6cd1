"""One page that lists every request found in some folders of reports. It loads no model.

Start with `run.write_desk`. `folders` finds the reports, `reading` verifies each, `requests` and
`doubts` decide how each request stands, `rows` words that, and `page` and `sheet` show it.
"""
