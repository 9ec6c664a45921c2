"""Until its last importer has moved."""

from waysd.authoring.probe import golden_probes as golden_probes
