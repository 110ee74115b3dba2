"""Modalities, grouped so that images of different groups are never of one kind."""

_GROUPS = {
    "CT": "CT CTA CBCT",
    "MR": "MR MRI MRA",
    "X-ray": "CR DX RG XR X-RAY XRAY MG MAMMO XA ANGIO RF IO PX",
    "ultrasound": "US IVUS ULTRASOUND",
    "nuclear medicine": "PT PET NM SPECT",
    "visible light": "OP XC ES GM SM DMS",
}
_GROUP_OF = {name: group for group, names in _GROUPS.items() for name in names.split()}


def modality_group(modality: str | None) -> str | None:
    """The group of a DICOM modality, or of a usual name for one. None if it says nothing."""
    return _GROUP_OF.get((modality or "").strip().upper())
