//! A chart's SVG as a picture.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use dabble_core::Error;
use resvg::usvg::fontdb::Database;
use resvg::{tiny_skia, usvg};

/// The machine's fonts, and one of our own for a machine that has none.
static FONTS: LazyLock<Arc<Database>> = LazyLock::new(|| {
    let mut fonts = Database::new();
    fonts.load_font_data(ttf_noto_sans::REGULAR.to_vec());
    fonts.load_font_data(ttf_noto_sans::BOLD.to_vec());
    fonts.load_system_fonts();
    Arc::new(fonts)
});

pub struct Png {
    pub bytes: Vec<u8>,
    /// The characters that no font here has, and that show as boxes.
    pub missing: String,
}

#[derive(Clone, Copy)]
pub enum Zoom {
    /// So many pixels for each of the SVG's.
    Times(f32),
    /// So many pixels along the longer side.
    Within(f32),
}

pub fn png(svg: &str, zoom: Zoom) -> Result<Png, Error> {
    let failed = |cause: &dyn std::fmt::Display| {
        Error::new(format!("cannot draw the chart as a PNG: {cause}")).hint("use its SVG.")
    };
    let fonts = usvg::FontdbResolver::new(|| FONTS.clone());
    let resolvers = usvg::Resolvers {
        font: &fonts,
        ..usvg::Resolvers::default()
    };
    let tree = usvg::Tree::from_str(svg, &usvg::Options::default(), &resolvers)
        .map_err(|error| failed(&error))?;
    let zoom = match zoom {
        Zoom::Times(times) => times,
        Zoom::Within(pixels) => pixels / tree.size().width().max(tree.size().height()),
    };
    let size = tree.size().to_int_size().scale_by(zoom);
    let mut pixels = size
        .and_then(|size| tiny_skia::Pixmap::new(size.width(), size.height()))
        .ok_or_else(|| failed(&"it has no size"))?;
    resvg::render(
        &tree,
        tiny_skia::Transform::from_scale(zoom, zoom),
        &mut pixels.as_mut(),
    );
    Ok(Png {
        bytes: pixels.encode_png().map_err(|error| failed(&error))?,
        missing: missing(tree.root()).into_iter().collect(),
    })
}

fn missing(group: &usvg::Group) -> BTreeSet<char> {
    let of_node = |node: &usvg::Node| match node {
        usvg::Node::Group(group) => missing(group),
        usvg::Node::Text(text) => {
            let glyphs = text
                .layouted()
                .iter()
                .flat_map(|span| &span.positioned_glyphs);
            glyphs
                .filter(|glyph| glyph.id.0 == 0)
                .flat_map(|glyph| glyph.text.chars())
                .collect()
        }
        _ => BTreeSet::new(),
    };
    group.children().iter().flat_map(of_node).collect()
}
