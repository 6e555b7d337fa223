//! Charts as inline SVG. The colours are stand-ins that the page's style sheet replaces, for light and dark.

use crate::events::{dollars, tokens};
use crate::replay::{Bill, Detail};
use jiff::{ToSpan, civil::Date};
use plotters::coord::{Shift, types::RangedCoordf64};
use plotters::prelude::*;
use std::collections::BTreeMap;

const PLAIN: RGBColor = RGBColor(0, 0, 1);
const OPTIMIZED: RGBColor = RGBColor(0, 0, 2);
const REWRITE: RGBColor = RGBColor(0, 0, 3);
const GRID: RGBColor = RGBColor(0, 0, 4);
const SIZE: (u32, u32) = (900, 240);
const MOST_BARS: i64 = 70;

type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;
type Drawn = Result<(), Box<dyn std::error::Error>>;
type Label<'a> = &'a dyn Fn(&f64) -> String;

/// Labels are numbers and dates only, so the SVG holds no text from a session.
fn draw(
    x: std::ops::Range<f64>,
    top: f64,
    (x_label, y_label): (Label, Label),
    series: impl Fn(&mut Chart) -> Drawn,
) -> String {
    let paint = |area: DrawingArea<SVGBackend, Shift>| -> Drawn {
        let mut builder = ChartBuilder::on(&area);
        builder.margin_top(14).margin_right(50).x_label_area_size(34).y_label_area_size(84);
        let mut chart = builder.build_cartesian_2d(x.clone(), 0.0..top.max(1e-3) * 1.05)?;
        let mut mesh = chart.configure_mesh();
        mesh.disable_x_mesh().x_labels(6).y_labels(5).max_light_lines(0).bold_line_style(GRID).axis_style(TRANSPARENT);
        mesh.x_label_formatter(x_label).y_label_formatter(y_label).draw()?;
        series(&mut chart)?;
        Ok(area.present()?)
    };
    let mut svg = String::new();
    let painted = paint(SVGBackend::with_string(&mut svg, SIZE).into_drawing_area());
    // Inline SVG needs no namespace, and the page should name no address.
    painted.map(|()| svg.replace(" xmlns=\"http://www.w3.org/2000/svg\"", " aria-hidden=\"true\"")).unwrap_or_default()
}

/// The modelled bill for each period, with the part that remains under the optimizer. Gives the period's name too.
pub fn spend(by_day: &BTreeMap<Date, Bill>, priced: bool) -> (&'static str, String) {
    let Some((&first, &last)) = by_day.keys().next().zip(by_day.keys().last()) else { return ("day", String::new()) };
    let days_in = |date: Date| i64::from((date - first).get_days());
    let periods = [("day", 1), ("week", 7), ("30 days", 30)];
    let (name, days) = periods.into_iter().find(|(_, days)| days_in(last) / days < MOST_BARS).unwrap_or(("year", 365));
    let amounts = |bill: Bill| {
        if priced {
            [bill.plain_cost, bill.optimized_cost]
        } else {
            [bill.plain_tokens as f64, bill.optimized_tokens as f64]
        }
    };
    let bars: Vec<(f64, [f64; 2])> = super::merged(by_day.iter().map(|(date, bill)| (days_in(*date) / days, *bill)))
        .into_iter()
        .map(|(period, bill)| (period as f64, amounts(bill)))
        .collect();
    let top = bars.iter().flat_map(|(_, amounts)| *amounts).fold(0.0, f64::max);
    let date = |period: &f64| first.saturating_add((*period as i64 * days).days()).strftime("%b %-d").to_string();
    let amount = |amount: &f64| if priced { dollars(*amount).trim_end_matches(".00").into() } else { tokens(*amount) };
    let end = (days_in(last) / days).max(6) as f64;
    let chart = draw(-0.6..end + 0.6, top, (&date, &amount), |chart| {
        for (place, colour) in [PLAIN, OPTIMIZED].into_iter().enumerate() {
            chart
                .draw_series(bars.iter().map(|(x, amounts)| {
                    Rectangle::new([(x - 0.38, 0.0), (x + 0.38, amounts[place])], colour.filled())
                }))?;
        }
        Ok(())
    });
    (name, chart)
}

/// The context's size by request, with and without the product.
pub fn context(detail: &Detail) -> String {
    let curve = &detail.curve;
    let top = curve.iter().map(|(_, plain, optimized)| *plain.max(optimized)).max().unwrap_or(0);
    let [first, last] = [curve.first(), curve.last()].map(|point| point.map_or(0.0, |point| point.0 as f64));
    draw(
        first..last.max(first + 5.0),
        top as f64,
        (&|number| format!("{number:.0}"), &|size| tokens(*size).replace(".0k", "k")),
        |chart| {
            chart.draw_series(LineSeries::new(
                curve.iter().map(|&(x, plain, _)| (x as f64, plain as f64)),
                PLAIN.stroke_width(2),
            ))?;
            chart.draw_series(LineSeries::new(
                curve.iter().map(|&(x, _, sent)| (x as f64, sent as f64)),
                OPTIMIZED.stroke_width(2),
            ))?;
            chart.draw_series(
                detail.rewrites.iter().map(|&(x, sent)| Circle::new((x as f64, sent as f64), 4, REWRITE.filled())),
            )?;
            Ok(())
        },
    )
}
