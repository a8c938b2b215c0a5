"""From typed columns to the features that neurons read. Each column kind is encoded here."""
