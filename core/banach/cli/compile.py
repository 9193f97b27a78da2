"""`banach compile`."""

from dataclasses import asdict

from banach.cli.options import AsJson, Overrides, SpecName
from banach.cli.output import print_json, print_table
from banach.spec.loading import load_spec


def compile_(spec: SpecName, overrides: Overrides = None, as_json: AsJson = False) -> None:
    """Compile for the hardware target; report parameters, FLOPs and peak memory."""
    checked = load_spec(spec, overrides or ())
    from banach.training.compilation import compile_spec

    report = compile_spec(checked)
    if as_json:
        print_json(asdict(report))
        return
    print_table(
        [
            ("target", f"{report.devices} x {report.platform}, {report.precision}"),
            ("parameters", report.parameters),
            ("fitted numbers", report.fitted_numbers),
            *report.complexity.rows(),
            ("FLOPs per prediction", report.flops),
            ("peak memory", f"{report.peak_memory_bytes / 2**20:,.1f} MiB"),
            *(("each step", plan) for plan in report.plans),
            ("training steps", report.training_steps),
            ("compile time", f"{report.compile_seconds} s"),
            *report.findings.items(),
        ]
    )
