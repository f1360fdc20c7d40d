"""DICOM segmentations, structure sets, series and doses."""
