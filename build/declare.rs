//! Declares each type and constant in the form that libuv gives it, and in an order that C accepts.

use super::Result;
use super::source::{Source, has, value};
use cbindgen::Style;
use cbindgen::ir::{
    AnnotationSet, Constant, Documentation, EnumVariant, Field, Item, ItemContainer, Literal,
    Struct, Type, VariantBody,
};
use std::collections::BTreeSet;

/// The groups in which declarations appear, unless one is needed sooner.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Group {
    Constants,
    Enums,
    Aliases,
    Structs,
}

struct Declaration {
    group: Group,
    spelling: String,
    /// A typedef that lets pointers to it come before it.
    forward: Option<String>,
    /// The types that it mentions, and whether each must be complete.
    uses: Vec<(String, bool)>,
    text: String,
}

/// Every type and constant that the generated headers define.
pub struct Declarations(Vec<Declaration>);

impl Declarations {
    pub fn new(source: &Source) -> Result<Self> {
        let mut all = Vec::new();
        for (name, spelling) in &source.spellings {
            // The system's names are in lower case, as they are in the libc crate.
            if !is_own(spelling) || name.starts_with(char::is_lowercase) {
                continue;
            }
            let constant = source.constants.iter().find(|constant| constant.name() == name);
            match (source.types.get(name), constant) {
                (Some(item), _) if has(item.deref().annotations(), "no-export") => {}
                (Some(item), _) => all.push(declare(source, spelling, item)?),
                (None, Some(Constant { value, documentation, .. })) => {
                    let text = source.printer.constant(spelling, value.clone(), documentation);
                    all.push(Declaration::new(Group::Constants, spelling, text));
                }
                (None, None) => {
                    let problem = "is in cbindgen.toml, but is missing or has no C layout";
                    return Err(format!("`{name}` {problem}").into());
                }
            }
        }
        all.sort_by_key(|declaration| (declaration.group, bare(&declaration.spelling).to_owned()));
        Ok(Self(all))
    }

    /// The declarations whose names are wanted.
    pub fn print(&self, wanted: impl Fn(&str) -> bool) -> String {
        let chosen: Vec<_> = self.0.iter().filter(|found| wanted(bare(&found.spelling))).collect();
        let forward: String = chosen.iter().filter_map(|found| found.forward.clone()).collect();
        let mut parts = Vec::from_iter((!forward.is_empty()).then_some(forward.as_str()));
        let mut placed = BTreeSet::new();
        for index in 0..chosen.len() {
            place(&chosen, index, &mut placed, &mut parts);
        }
        parts.join("\n")
    }
}

/// Adds a declaration after those that it needs. cbindgen's own order breaks on pointer cycles.
fn place<'a>(
    all: &[&'a Declaration],
    index: usize,
    placed: &mut BTreeSet<usize>,
    parts: &mut Vec<&'a str>,
) {
    if !placed.insert(index) {
        return;
    }
    for (spelling, complete) in &all[index].uses {
        if let Some(other) = all.iter().position(|found| found.spelling == *spelling)
            && (*complete || all[other].forward.is_none())
        {
            place(all, other, placed, parts);
        }
    }
    parts.push(&all[index].text);
}

impl Declaration {
    fn new(group: Group, spelling: &str, text: String) -> Self {
        Self { group, spelling: spelling.to_owned(), forward: None, uses: Vec::new(), text }
    }

    fn note_uses(&mut self, ty: &Type, by_value: bool) {
        match ty {
            Type::Primitive(_) => {}
            Type::Path(path) => self.uses.push((path.name().to_owned(), by_value)),
            Type::Array(element, _) => self.note_uses(element, true),
            Type::Ptr { ty, .. } => self.note_uses(ty, false),
            Type::FuncPtr { ret, args, .. } => {
                self.note_uses(ret, false);
                args.iter().for_each(|(_, argument)| self.note_uses(argument, false));
            }
        }
    }
}

/// A spelling without its keyword.
fn bare(spelling: &str) -> &str {
    spelling.split_once(' ').map_or(spelling, |(_, name)| name)
}

/// Whether a spelling is the library's to define, and not the system's.
fn is_own(spelling: &str) -> bool {
    let name = bare(spelling);
    ["uv_", "UV_", "ruv_", "enum", "#define"].iter().any(|prefix| name.starts_with(prefix))
}

fn declare(source: &Source, spelling: &str, item: &ItemContainer) -> Result<Declaration> {
    let about = item.deref().documentation();
    match item {
        ItemContainer::Enum(item) => {
            Ok(enumeration(source, spelling, item.variants.clone(), &item.annotations, about))
        }
        ItemContainer::Struct(flags) if has(&flags.annotations, "internal-derive-bitflags") => {
            let variants = flags.associated_constants.iter().map(flag).collect();
            Ok(enumeration(source, spelling, variants, &flags.annotations, about))
        }
        ItemContainer::Struct(wrapper) if wrapper.is_transparent => {
            alias(source, spelling, &wrapper.fields[0].ty, about)
        }
        ItemContainer::Struct(item) => structure(source, spelling, item, about),
        // An alias of a generic struct is a struct of its own in C.
        ItemContainer::Typedef(item) => match struct_of(source, &item.aliased) {
            Some(generic) if !generic.is_transparent => structure(source, spelling, generic, about),
            _ => alias(source, spelling, &item.aliased, about),
        },
        _ => Err(format!("{spelling} is of a kind that cannot have a name").into()),
    }
}

fn alias(source: &Source, name: &str, ty: &Type, about: &Documentation) -> Result<Declaration> {
    let ty = source.lower(ty)?;
    let text = source.printer.typedef(name, ty.clone(), about);
    let mut declaration = Declaration::new(Group::Aliases, name, text);
    declaration.note_uses(&ty, false);
    Ok(declaration)
}

fn flag(constant: &Constant) -> EnumVariant {
    // cbindgen reads a flag as `Flags { bits: VALUE as Integer }`.
    fn number(literal: &Literal) -> Option<Literal> {
        match literal {
            Literal::Struct { fields, .. } => number(&fields.get("bits")?.value),
            Literal::Cast { value, .. } => number(value),
            _ => Some(literal.clone()),
        }
    }
    let (name, body) = (constant.export_name.clone(), VariantBody::Empty(AnnotationSet::new()));
    EnumVariant::new(name, number(&constant.value), body, None, constant.documentation.clone())
}

fn enumeration(
    source: &Source,
    spelling: &str,
    mut variants: Vec<EnumVariant>,
    annotations: &AnnotationSet,
    about: &Documentation,
) -> Declaration {
    for variant in &mut variants {
        let prefix = value(variant.body.annotations(), "prefix").or(value(annotations, "prefix"));
        variant.export_name.insert_str(0, prefix.as_deref().unwrap_or("UV_"));
    }
    let printer = &source.printer;
    let define = |variant: &EnumVariant| {
        let number = variant.discriminant.clone()?;
        Some(printer.constant(&variant.export_name, number, &variant.documentation))
    };
    let text = match spelling.strip_prefix("enum") {
        Some(tag) => printer.enumeration(Style::Tag, tag.trim(), variants, about),
        None if spelling == "#define" => variants.iter().filter_map(define).collect(),
        None => printer.enumeration(Style::Type, spelling, variants, about),
    };
    Declaration::new(Group::Enums, spelling, text)
}

fn structure(
    source: &Source,
    spelling: &str,
    item: &Struct,
    about: &Documentation,
) -> Result<Declaration> {
    let mut declaration = Declaration::new(Group::Structs, spelling, String::new());
    let mut fields = source.lower_fields(&item.fields)?;
    fields.iter().for_each(|field| declaration.note_uses(&field.ty, true));

    // C has the fields of a base in place of the base. Each base keeps its own in a macro.
    if base_of(source, &item.fields).is_some() {
        fields.remove(0);
    }
    if let Some(name) = value(&item.annotations, "fields-macro") {
        declaration.text = source.printer.fields_macro(&name, fields.split_off(0)) + "\n";
    }

    let (style, name) = match spelling.strip_prefix("struct ") {
        Some(tag) => (Style::Tag, tag.to_owned()),
        None if has(&item.annotations, "untagged") => (Style::Type, spelling.to_owned()),
        None => {
            let usual = || format!("{}_s", spelling.trim_end_matches("_t"));
            let tag = value(&item.annotations, "tag").unwrap_or_else(usual);
            declaration.forward = Some(format!("typedef struct {tag} {spelling};\n"));
            (Style::Tag, tag)
        }
    };
    let macros = fields_macros(source, item);
    declaration.text += &source.printer.structure(style, &name, &macros, fields, about);
    Ok(declaration)
}

fn struct_of<'a>(source: &'a Source, ty: &Type) -> Option<&'a Struct> {
    let Type::Path(path) = ty else { return None };
    match source.types.get(path.name())? {
        ItemContainer::Struct(found) => Some(found),
        _ => None,
    }
}

/// The handle, stream or request that these fields start with.
fn base_of<'a>(source: &'a Source, fields: &[Field]) -> Option<&'a Struct> {
    let first = struct_of(source, &fields.first()?.ty)?;
    value(&first.annotations, "fields-macro").map(|_| first)
}

/// The macros of a struct's bases, outermost first, and then its own.
fn fields_macros(source: &Source, item: &Struct) -> Vec<String> {
    let inherited = base_of(source, &item.fields).map(|base| fields_macros(source, base));
    inherited.into_iter().flatten().chain(value(&item.annotations, "fields-macro")).collect()
}

/// The variants of an enum that stand for structs, each with the middle of its struct's name.
pub struct TypeList(Vec<(String, String)>);

impl TypeList {
    pub fn new(source: &Source, name: &str) -> Result<Self> {
        let Some(ItemContainer::Enum(item)) = source.types.get(name) else {
            return Err(format!("there is no enum {name}").into());
        };
        let entry = |variant: &EnumVariant| {
            let upper = variant.export_name.clone();
            let lower = value(variant.body.annotations(), "member").unwrap_or(upper.to_lowercase());
            let spelling = format!("uv_{lower}_t");
            source.spellings.values().any(|known| *known == spelling).then_some((upper, lower))
        };
        Ok(Self(item.variants.iter().filter_map(entry).collect()))
    }

    /// The body of its X-macro.
    pub fn map(&self) -> String {
        let entries = self.0.iter().map(|(upper, lower)| format!("  XX({upper}, {lower})"));
        Vec::from_iter(entries).join(" \\\n")
    }

    /// The members of a union of all the structs.
    pub fn members(&self) -> String {
        self.0.iter().map(|(_, lower)| format!("  uv_{lower}_t {lower};\n")).collect()
    }
}
