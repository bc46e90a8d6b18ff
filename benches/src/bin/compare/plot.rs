//! Draws compile time against function size, on logarithmic axes, where linear growth is a slope of one.

use std::path::Path;

use plotters::prelude::*;

use crate::Result;
use crate::scaling::{SIZES, Series};

pub fn draw(path: &Path, all: &[Series]) -> Result<()> {
    let area = SVGBackend::new(path, (720, 520)).into_drawing_area();
    area.fill(&WHITE)?;
    let sizes = SIZES[0] as f64..SIZES[SIZES.len() - 1] as f64;
    let mut chart = ChartBuilder::on(&area)
        .caption("Compile time, -O2 with debug information", ("sans-serif", 18))
        .margin(30)
        .x_label_area_size(40)
        .y_label_area_size(60)
        .build_cartesian_2d(sizes.log_scale(), (0.01..200.0).log_scale())?;
    let plain = |number: &f64| number.to_string();
    chart
        .configure_mesh()
        .max_light_lines(0)
        .x_desc("IR instructions")
        .y_desc("seconds")
        .x_label_formatter(&plain)
        .y_label_formatter(&plain)
        .draw()?;
    for (index, (shape, costs)) in all.iter().enumerate() {
        let style = Palette99::pick(index).stroke_width(2);
        let line = LineSeries::new(SIZES.iter().zip(costs).map(|(&size, cost)| (size as f64, cost.seconds)), style);
        chart
            .draw_series(line)?
            .label(shape.name())
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
    }
    chart.configure_series_labels().position(SeriesLabelPosition::UpperLeft).background_style(WHITE).draw()?;
    Ok(area.present()?)
}
