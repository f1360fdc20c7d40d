"""segscore export"""

from pathlib import Path
from typing import Unpack

from segscore.api.export_options import ExportOptions
from segscore.base.wording import counted
from segscore.cli.options import with_options
from segscore.cli.output import DONE, progress_bar, say, say_findings


@with_options
def export(run: Path, /, **options: Unpack[ExportOptions]) -> int:
    """Write error maps, coloured surfaces and the worst errors for 3D Slicer, ITK-SNAP and ParaView.

    Parameters
    ----------
    run
        A run folder, made by `segscore evaluate -o`. Its input files must still be there.
    """
    from segscore.api.export import export_with_findings
    from segscore.api.load_run import load_run

    with progress_bar("Exporting cases") as progress:
        paths, findings = export_with_findings(load_run(run), options, progress)
    say_findings(findings)
    say(f"Wrote {counted(len(paths), 'file')}. Open those of a case together with its scan.")
    print(paths[-1].parent)
    return DONE
