//! A report that version 0.1.0 wrote from examples/primes.ll. The scenarios in `released/` read its MIR.

use clew_systems::report::Report;

#[test]
fn the_first_releases_report_still_loads() {
    let report: Report = ron::from_str(include_str!("inputs/released-report.ron")).unwrap();
    let function = &report.functions[0];
    let callees: Vec<_> = function.call_sites.iter().map(|call| call.callee.as_deref()).collect();
    assert_eq!((&*function.name, callees), ("count_primes", vec![Some("is_prime"), Some("report")]));
    assert_eq!(function.variables[0].locations[1].value, "entry(rdi)");
}
