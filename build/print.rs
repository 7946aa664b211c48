//! Has cbindgen print one declaration at a time, since libuv's are in several styles.

use cbindgen::ir::{
    AnnotationSet, Constant, Documentation, Enum, EnumVariant, Field, Function, GenericParams,
    ItemContainer, Literal, Path, PrimitiveType, Repr, Struct, Type, Typedef, Union,
};
use cbindgen::{Bindings, Language, Style};
use std::cell::RefCell;

const COLUMNS: usize = 100;

/// Prints C89. The types that it is given are already C's.
pub struct Printer(RefCell<Bindings>);

impl Printer {
    pub fn new(mut bindings: Bindings) -> Self {
        bindings.config.language = Language::C;
        Self(RefCell::new(bindings))
    }

    pub fn function(&self, mut function: Function) -> String {
        function.documentation = for_c(&function.documentation);
        self.print(Style::Tag, |bindings| bindings.functions.push(function))
    }

    pub fn constant(&self, name: &str, value: Literal, about: &Documentation) -> String {
        let (path, ty) = (Path::new(name), Type::Primitive(PrimitiveType::Void));
        let constant = Constant::new(path, ty, value, None, none(), for_c(about), None);
        self.print(Style::Tag, |bindings| bindings.constants.push(constant))
    }

    pub fn typedef(&self, name: &str, ty: Type, about: &Documentation) -> String {
        let typedef = Typedef::new(Path::new(name), plain(), ty, None, none(), for_c(about));
        self.item(Style::Tag, ItemContainer::Typedef(typedef))
    }

    pub fn enumeration(
        &self,
        style: Style,
        name: &str,
        mut variants: Vec<EnumVariant>,
        about: &Documentation,
    ) -> String {
        for variant in &mut variants {
            variant.documentation = for_c(&variant.documentation);
        }
        let (path, repr) = (Path::new(name), Repr::default());
        let item = Enum::new(path, plain(), repr, variants, None, None, none(), for_c(about));
        // C89 allows no comma after the last enumerator.
        self.item(style, ItemContainer::Enum(item)).replace(",\n}", "\n}").replace("  {", " {")
    }

    /// A struct that starts with the fields of `macros`.
    pub fn structure(
        &self,
        style: Style,
        name: &str,
        macros: &[String],
        fields: Vec<Field>,
        about: &Documentation,
    ) -> String {
        let (path, fields, about) = (Path::new(name), fields_for_c(fields), for_c(about));
        let item =
            Struct::new(path, plain(), fields, false, false, None, false, None, none(), about);
        let opening: String = macros.iter().map(|name| format!("  {name}\n")).collect();
        let text = self.item(style, ItemContainer::Struct(item)).replace("{\n\n", "{\n");
        text.replacen(" {\n", &format!(" {{\n{opening}"), 1)
    }

    /// A macro that expands to the fields.
    pub fn fields_macro(&self, name: &str, fields: Vec<Field>) -> String {
        let text = self.structure(Style::Tag, name, &[], fields, &Documentation::none());
        let lines: Vec<&str> = text.lines().collect();
        format!("#define {name} \\\n{}\n", lines[1..lines.len() - 1].join(" \\\n"))
    }

    /// A union to stand as the type of a field.
    pub fn anonymous_union(&self, fields: Vec<Field>) -> String {
        let (path, fields, about) = (Path::new(""), fields_for_c(fields), Documentation::none());
        let item = Union::new(path, plain(), fields, None, false, None, none(), about);
        let text = self.item(Style::Tag, ItemContainer::Union(item));
        text.trim_end_matches([';', '\n']).replacen("  {", " {", 1).replace('\n', "\n  ")
    }

    fn item(&self, style: Style, item: ItemContainer) -> String {
        self.print(style, |bindings| bindings.items.push(item))
    }

    fn print(&self, style: Style, add: impl FnOnce(&mut Bindings)) -> String {
        let mut bindings = self.0.borrow_mut();
        bindings.config.style = style;
        bindings.items.clear();
        bindings.constants.clear();
        bindings.functions.clear();
        add(&mut bindings);
        let mut text = Vec::new();
        bindings.write(&mut text);
        fold_comments(&String::from_utf8_lossy(&text))
    }
}

fn plain() -> GenericParams {
    GenericParams::default()
}

fn none() -> AnnotationSet {
    AnnotationSet::new()
}

fn fields_for_c(mut fields: Vec<Field>) -> Vec<Field> {
    for field in &mut fields {
        field.documentation = for_c(&field.documentation);
    }
    fields
}

/// A doc comment, less what only Rust's readers need.
fn for_c(documentation: &Documentation) -> Documentation {
    let lines = documentation.doc_comment.iter().take_while(|line| line.trim() != "# Safety");
    let mut doc_comment: Vec<String> = lines.map(|line| comment_text(line)).collect();
    while doc_comment.pop_if(|line| line.trim().is_empty()).is_some() {}
    Documentation { doc_comment }
}

/// Drops the brackets of rustdoc's links, and parts what C would take for a comment's delimiters.
pub fn comment_text(line: &str) -> String {
    line.replace("[`", "`").replace("`]", "`").replace("/*", "/ *").replace("*/", "* /")
}

/// cbindgen spreads every comment over three lines or more. This puts short ones on one.
fn fold_comments(text: &str) -> String {
    let lines: Vec<&str> = text.lines().collect();
    let mut rest = &lines[..];
    let mut folded = String::new();
    while let [line, after @ ..] = rest {
        folded += line;
        rest = after;
        if let [only, closing, after @ ..] = rest
            && (line.trim(), closing.trim()) == ("/**", "*/")
            && only.len() + " /* */".len() <= COLUMNS
        {
            folded += &format!("{} */", &only.trim_start()[1..]);
            rest = after;
        }
        folded.push('\n');
    }
    folded
}
