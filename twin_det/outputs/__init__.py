"""Tables, maps, drawings and the report."""
