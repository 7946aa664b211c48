//! The parsed source, and the C type that each Rust type stands for.

use super::{Printer, Result};
use cbindgen::ir::{
    AnnotationSet, ConstExpr, Constant, Documentation, Field, Function, GenericArgument,
    GenericParams, GenericPath, IntKind, ItemContainer, Path, PrimitiveType, Type,
};
use cbindgen::{Builder, Config, Language};
use std::collections::BTreeMap;
use std::mem;

/// The library as cbindgen reads it. Everything still has its Rust name.
pub struct Source {
    /// The C spelling of each Rust name that C sees.
    pub spellings: BTreeMap<String, String>,
    pub types: BTreeMap<String, ItemContainer>,
    pub constants: Vec<Constant>,
    pub exports: Vec<Function>,
    pub printer: Printer,
}

impl Source {
    pub fn parse() -> Result<Self> {
        let mut config = Config::from_file("cbindgen.toml")?;
        let spellings = BTreeMap::from_iter(mem::take(&mut config.export.rename));
        // Flags cross as plain integers, so no signature leads to them.
        config.export.include = spellings.keys().cloned().collect();
        // For C++ cbindgen keeps generic types as they are, where for C it would mangle them.
        config.language = Language::Cxx;
        let mut bindings = Builder::new().with_config(config).with_src("src/lib.rs").generate()?;

        let named = |item: ItemContainer| (item.deref().name().to_owned(), item);
        Ok(Self {
            spellings,
            types: bindings.items.drain(..).map(named).collect(),
            constants: mem::take(&mut bindings.constants),
            exports: bindings.functions.drain(..).filter(|found| !found.extern_decl).collect(),
            printer: Printer::new(bindings),
        })
    }

    /// The type as C sees it.
    pub fn lower(&self, ty: &Type) -> Result<Type> {
        let mut ty = ty.clone();
        match &mut ty {
            // cbindgen would make `isize` a `ptrdiff_t`.
            Type::Primitive(PrimitiveType::Integer { kind: kind @ IntKind::Size, .. }) => {
                *kind = IntKind::SizeT;
            }
            Type::Primitive(_) => {}
            Type::Path(path) => return self.lower_path(path),
            Type::Ptr { ty: target, .. } => **target = self.lower(target)?,
            Type::Array(element, length) => {
                **element = self.lower(element)?;
                if let ConstExpr::Path(constant) = length {
                    *length = ConstExpr::Value(self.spelling(constant.name())?.to_owned());
                }
            }
            Type::FuncPtr { ret, args, .. } => {
                **ret = self.lower(ret)?;
                for (_, argument) in args {
                    *argument = self.lower(argument)?;
                }
            }
        }
        Ok(ty)
    }

    /// The fields that C sees, with their C types.
    pub fn lower_fields(&self, fields: &[Field]) -> Result<Vec<Field>> {
        let lower = |field: &Field| {
            let mut lowered = field.clone();
            lowered.ty = qualify(self.lower(&field.ty)?, &field.annotations);
            if matches!(&field.ty, Type::Path(path) if path.name() == "Private") {
                lowered.documentation = Documentation::simple(" The library's own.");
            }
            Ok(lowered)
        };
        fields.iter().filter(|field| !has(&field.annotations, "no-export")).map(lower).collect()
    }

    fn lower_path(&self, path: &GenericPath) -> Result<Type> {
        let name = path.name();
        match (name, path.generics()) {
            ("Private", [.., GenericArgument::Const(words)]) => return Ok(opaque(words)),
            ("Option" | "MaybeUninit" | "Raw", [GenericArgument::Type(inner)]) => {
                return self.lower(inner);
            }
            _ => {}
        }
        // A type that has no C name is written out in place.
        let inline = |inner: &Type, parameters: &GenericParams| {
            self.lower(&inner.specialize(&parameters.call(name, path.generics())))
        };
        match self.types.get(name).filter(|_| !self.spellings.contains_key(name)) {
            Some(ItemContainer::Typedef(alias)) => inline(&alias.aliased, &alias.generic_params),
            Some(ItemContainer::Struct(wrapper)) if wrapper.is_transparent => {
                let inner = inline(&wrapper.fields[0].ty, &wrapper.generic_params)?;
                Ok(qualify(inner, &wrapper.annotations))
            }
            Some(ItemContainer::Union(union)) => {
                Ok(spelled(&self.printer.anonymous_union(self.lower_fields(&union.fields)?)))
            }
            _ => self.spelling(name).map(spelled),
        }
    }

    fn spelling(&self, name: &str) -> Result<&str> {
        let spelling = self.spellings.get(name).map(String::as_str);
        Ok(spelling
            .ok_or_else(|| format!("C sees `{name}`, but cbindgen.toml does not name it"))?)
    }
}

/// The type that C spells this way.
fn spelled(spelling: &str) -> Type {
    Type::Path(GenericPath::new(Path::new(spelling), Vec::new()))
}

fn opaque(words: &ConstExpr) -> Type {
    let ty = Box::new(Type::Primitive(PrimitiveType::Void));
    let word = Type::Ptr { ty, is_const: false, is_nullable: true, is_ref: false };
    if words.as_str() == "1" { word } else { Type::Array(Box::new(word), words.clone()) }
}

/// Applies `cbindgen:const` to a pointer.
fn qualify(mut ty: Type, annotations: &AnnotationSet) -> Type {
    if let Type::Ptr { is_const, .. } = &mut ty {
        *is_const |= has(annotations, "const");
    }
    ty
}

/// Whether there is a `cbindgen:NAME`.
pub fn has(annotations: &AnnotationSet, name: &str) -> bool {
    annotations.bool(name) == Some(true)
}

/// The value of a `cbindgen:NAME=VALUE`.
pub fn value(annotations: &AnnotationSet, name: &str) -> Option<String> {
    annotations.atom(name).flatten()
}
