//! Fills in the entries of types, with their members, bounds and enumerators.

use clew_module::metadata::{Item, Key, Kind, Node};

use super::bytecode::Bytecode;
use super::entries::Value;
use super::flags;
use super::globals::translate;
use super::tree::{Entry, Tree, stated_tag};

/// How many typedefs and qualifiers are seen through to learn whether a type is signed.
const ALIAS_LIMIT: usize = 64;
/// The `kind`s of a fixed-point type whose scale is a power, as opposed to a ratio.
const BINARY_SCALE: i64 = 0;
const DECIMAL_SCALE: i64 = 1;

/// The fields of types and dimensions that are a number, an expression or a variable.
pub(super) const DYNAMIC_ATTRIBUTES: [(Key, gimli::DwAt); 13] = [
    (Key::LowerBound, gimli::DW_AT_lower_bound),
    (Key::Count, gimli::DW_AT_count),
    (Key::UpperBound, gimli::DW_AT_upper_bound),
    (Key::Stride, gimli::DW_AT_byte_stride),
    (Key::BitStride, gimli::DW_AT_bit_stride),
    (Key::Bias, gimli::DW_AT_GNU_bias),
    (Key::DataLocation, gimli::DW_AT_data_location),
    (Key::Allocated, gimli::DW_AT_allocated),
    (Key::Associated, gimli::DW_AT_associated),
    (Key::Rank, gimli::DW_AT_rank),
    (Key::StringLength, gimli::DW_AT_string_length),
    (Key::StringLengthExpression, gimli::DW_AT_string_length),
    (Key::StringLocation, gimli::DW_AT_data_location),
];

impl<'module> Tree<'module> {
    /// A base type, or a pointer, qualifier, typedef or member.
    pub fn fill_simple_type(&mut self, node: Node<'module>, entry: Entry) {
        self.set_basics(entry, node);
        let base = node.node(Key::BaseType);
        let size = node.integer(Key::Size);
        match stated_tag(node).unwrap_or(gimli::DW_TAG_base_type) {
            gimli::DW_TAG_base_type => {
                self.set_positive(entry, gimli::DW_AT_encoding, node.integer(Key::Encoding));
                self.set_size(entry, node);
                let used_bits = node.integer(Key::DataSize).filter(|&bits| bits > 0 && Some(bits) != size);
                self.set_positive(entry, gimli::DW_AT_bit_size, used_bits.or(size.filter(|bits| bits % 8 != 0)));
            }
            gimli::DW_TAG_friend => return self.set_reference(entry, gimli::DW_AT_friend, base),
            gimli::DW_TAG_ptr_to_member_type => {
                self.set_reference(entry, gimli::DW_AT_containing_type, node.node(Key::ExtraData));
            }
            gimli::DW_TAG_template_alias => self.add_template_parameters(entry, node, Key::ExtraData),
            _ if flags::STATIC_MEMBER.is_on(node) => {
                self.set_flag(entry, gimli::DW_AT_external, true);
                self.set_flag(entry, gimli::DW_AT_declaration, true);
                self.set_constant(entry, gimli::DW_AT_const_value, constant_item(node), base);
            }
            gimli::DW_TAG_member | gimli::DW_TAG_inheritance => self.set_member_location(entry, node),
            _ => {}
        }
        if let Some(space) = node.integer(Key::AddressSpace) {
            self.set(entry, gimli::DW_AT_address_class, Value::Unsigned(space as u64));
        }
        self.set_type(entry, base);
    }

    pub fn fill_fixed_point_type(&mut self, node: Node<'module>, entry: Entry) {
        self.fill_simple_type(node, entry);
        let number = |key| Value::Signed(node.integer(key).unwrap_or(0));
        match node.integer(Key::ScaleKind).unwrap_or(BINARY_SCALE) {
            BINARY_SCALE => self.set(entry, gimli::DW_AT_binary_scale, number(Key::Factor)),
            DECIMAL_SCALE => self.set(entry, gimli::DW_AT_decimal_scale, number(Key::Factor)),
            _ => {
                let ratio = self.add(self.root(entry.unit()), gimli::DW_TAG_constant);
                self.set(ratio, gimli::DW_AT_GNU_numerator, number(Key::Numerator));
                self.set(ratio, gimli::DW_AT_GNU_denominator, number(Key::Denominator));
                self.set_link(entry, gimli::DW_AT_small, ratio);
            }
        }
    }

    /// A string type, a subrange type, or a dimension of an array.
    pub fn fill_measured_type(&mut self, node: Node<'module>, entry: Entry) {
        self.set_basics(entry, node);
        self.set_type(entry, node.node(Key::BaseType));
        self.set_positive(entry, gimli::DW_AT_encoding, node.integer(Key::Encoding));
        // Beside a length, a string's size would be taken for that of the length.
        let has_length = node.node(Key::StringLength).or(node.node(Key::StringLengthExpression)).is_some();
        if !has_length && (node.kind() == Kind::StringType || flags::is_true(node, Key::Size)) {
            self.set_size(entry, node);
            self.set_positive(entry, gimli::DW_AT_bit_size, node.integer(Key::Size).filter(|bits| bits % 8 != 0));
        }
        self.set_dynamic_attributes(entry, node);
    }

    /// A declaration in place of a type that can't be described. A debugger may find a class by name in another unit.
    pub fn add_opaque_type(&mut self, parent: Entry, node: Node) -> Entry {
        let classes = [gimli::DW_TAG_structure_type, gimli::DW_TAG_class_type, gimli::DW_TAG_union_type];
        let class = stated_tag(node).filter(|tag| classes.contains(tag));
        let entry = self.add(parent, class.unwrap_or(gimli::DW_TAG_structure_type));
        if class.is_some() {
            self.set_text(entry, gimli::DW_AT_name, node, Key::Name);
        }
        self.set_flag(entry, gimli::DW_AT_declaration, true);
        entry
    }

    pub fn fill_subroutine_type(&mut self, node: Node<'module>, entry: Entry) {
        self.set_basics(entry, node);
        self.set_result(entry, node);
        self.add_parameter_types(entry, node);
    }

    pub fn fill_composite_type(&mut self, node: Node<'module>, entry: Entry) {
        self.set_basics(entry, node);
        self.set_type(entry, node.node(Key::BaseType));
        let tag = stated_tag(node);
        let has_size = match tag {
            Some(gimli::DW_TAG_array_type) => flags::VECTOR.is_on(node),
            Some(gimli::DW_TAG_variant_part) => false,
            Some(gimli::DW_TAG_enumeration_type) => flags::is_true(node, Key::Size) || !flags::DECLARATION.is_on(node),
            _ => !flags::DECLARATION.is_on(node),
        };
        if has_size {
            self.set_size(entry, node);
        }
        self.set_reference(entry, gimli::DW_AT_containing_type, node.node(Key::VtableHolder));
        let passing = [
            (flags::PASS_BY_VALUE, gimli::DW_CC_pass_by_value),
            (flags::PASS_BY_REFERENCE, gimli::DW_CC_pass_by_reference),
        ];
        if let Some((_, convention)) = passing.into_iter().find(|(flag, _)| flag.is_on(node)) {
            self.set(entry, gimli::DW_AT_calling_convention, Value::Unsigned(convention.0.into()));
        }
        self.add_template_parameters(entry, node, Key::TemplateParameters);
        match tag {
            Some(gimli::DW_TAG_variant_part) => self.add_variants(entry, node),
            Some(gimli::DW_TAG_namelist) => {
                for variable in node.list(Key::Elements) {
                    let item = self.add(entry, gimli::DW_TAG_namelist_item);
                    self.set_reference(item, gimli::DW_AT_namelist_item, Some(variable));
                }
            }
            _ => {
                for element in node.list(Key::Elements) {
                    self.add_element(entry, element);
                }
            }
        }
        self.set_dynamic_attributes(entry, node);
    }

    /// Sets the result type and calling convention of a signature.
    pub fn set_result(&mut self, entry: Entry, signature: Node<'module>) {
        self.set_type(entry, signature_types(signature).next().flatten());
        let convention = signature.integer(Key::Convention).filter(|&number| number != gimli::DW_CC_normal.0.into());
        self.set_positive(entry, gimli::DW_AT_calling_convention, convention);
    }

    /// Adds a nameless parameter for each type of a signature. Returns the one that is `this`.
    pub fn add_parameter_types(&mut self, entry: Entry, signature: Node<'module>) -> Option<Entry> {
        let mut object = None;
        for ty in signature_types(signature).skip(1) {
            let tag = if ty.is_some() { gimli::DW_TAG_formal_parameter } else { gimli::DW_TAG_unspecified_parameters };
            let parameter = self.add(entry, tag);
            self.set_type(parameter, ty);
            self.set_flag(parameter, gimli::DW_AT_artificial, ty.is_some_and(|ty| flags::ARTIFICIAL.is_on(ty)));
            object = object.or(ty.filter(|&ty| flags::OBJECT_POINTER.is_on(ty)).map(|_| parameter));
        }
        object
    }

    /// Sets an attribute to an item that is a constant of type `ty`.
    pub fn set_constant(&mut self, entry: Entry, name: gimli::DwAt, item: Item, ty: Option<Node>) {
        if let Some(value) = self.number(item) {
            self.set(entry, name, constant_value(value, ty));
        }
    }

    fn number(&self, item: Item) -> Option<i128> {
        if let Item::Integer(value) = item {
            return Some(value.into());
        }
        let digits = self.module.metadata.text(item)?;
        let digits = str::from_utf8(&digits).ok()?;
        digits.parse().or_else(|_| digits.parse::<u128>().map(u128::cast_signed)).ok()
    }

    fn set_size(&mut self, entry: Entry, node: Node) {
        let bits = node.integer(Key::Size).unwrap_or(0) as u64;
        self.set(entry, gimli::DW_AT_byte_size, Value::Unsigned(bits.div_ceil(8)));
    }

    fn add_element(&mut self, parent: Entry, element: Node<'module>) {
        match element.kind() {
            Kind::Subrange | Kind::SubrangeType => self.add_dimension(parent, gimli::DW_TAG_subrange_type, element),
            Kind::GenericSubrange => self.add_dimension(parent, gimli::DW_TAG_generic_subrange, element),
            Kind::Enumerator => self.add_enumerator(parent, element),
            Kind::CompositeType if stated_tag(element) == Some(gimli::DW_TAG_variant_part) => {
                _ = self.entry_in(element, parent)
            }
            Kind::DerivedType if is_field(element) => _ = self.add_field(parent, element),
            _ => _ = self.entry(element, parent.unit()),
        }
    }

    /// Equal fields of different types may be one node, so each use gets an entry.
    fn add_field(&mut self, parent: Entry, field: Node<'module>) -> Entry {
        let entry = self.add(parent, stated_tag(field).unwrap_or(gimli::DW_TAG_member));
        self.fill_simple_type(field, entry);
        entry
    }

    fn set_member_location(&mut self, entry: Entry, member: Node) {
        let offset = member.integer(Key::Offset).unwrap_or(0) as u64;
        let mut code = Bytecode::default();
        let is_unaligned = !offset.is_multiple_of(8) && !flags::VIRTUAL.is_on(member);
        let location = if flags::BIT_FIELD.is_on(member) || is_unaligned {
            self.set_positive(entry, gimli::DW_AT_bit_size, member.integer(Key::Size));
            return self.set(entry, gimli::DW_AT_data_bit_offset, Value::Unsigned(offset));
        } else if flags::VIRTUAL.is_on(member) {
            // The offset of a virtual base is stored that many bytes before the vtable's address point.
            self.set(entry, gimli::DW_AT_virtuality, Value::Unsigned(gimli::DW_VIRTUALITY_virtual.0.into()));
            code.operation(gimli::DW_OP_dup).operation(gimli::DW_OP_deref).add((offset as i64).wrapping_neg());
            code.operation(gimli::DW_OP_deref).operation(gimli::DW_OP_plus);
            Value::Expression(code)
        } else if self.version() == 2 {
            code.operation(gimli::DW_OP_plus_uconst).unsigned(offset / 8);
            Value::Expression(code)
        } else {
            Value::Unsigned(offset / 8)
        };
        self.set(entry, gimli::DW_AT_data_member_location, location);
    }

    fn add_variants(&mut self, entry: Entry, part: Node<'module>) {
        let discriminator = part.node(Key::Discriminator).filter(|&node| is_field(node));
        if let Some(discriminator) = discriminator {
            let member = self.add_field(entry, discriminator);
            self.set_link(entry, gimli::DW_AT_discr, member);
        }
        let ty = discriminator.and_then(|discriminator| discriminator.node(Key::BaseType));
        for member in part.list(Key::Elements).filter(|&member| is_field(member)) {
            let variant = self.add(entry, gimli::DW_TAG_variant);
            self.set_constant(variant, gimli::DW_AT_discr_value, constant_item(member), ty);
            // A variant with several fields has them in a node of its own.
            match member.node(Key::BaseType).filter(|&base| stated_tag(base) == Some(gimli::DW_TAG_variant)) {
                Some(fields) => {
                    for field in fields.list(Key::Elements) {
                        self.add_element(variant, field);
                    }
                }
                None => _ = self.add_field(variant, member),
            }
        }
    }

    fn add_enumerator(&mut self, parent: Entry, enumerator: Node) {
        let entry = self.add(parent, gimli::DW_TAG_enumerator);
        self.set_text(entry, gimli::DW_AT_name, enumerator, Key::Name);
        let value = match enumerator.get(Key::Value) {
            Item::Integer(value) if flags::is_true(enumerator, Key::IsUnsigned) => Value::Unsigned(value as u64),
            Item::Integer(value) => Value::Signed(value),
            wide => Value::Block(self.number(wide).unwrap_or(0).to_le_bytes().to_vec()),
        };
        self.set(entry, gimli::DW_AT_const_value, value);
    }

    /// Equal dimensions of different arrays may be one node, so each use gets an entry.
    fn add_dimension(&mut self, parent: Entry, tag: gimli::DwTag, dimension: Node<'module>) {
        let entry = self.add(parent, tag);
        self.fill_measured_type(dimension, entry);
    }

    /// A type with one that can't be written is [opaque](super::opaque), and doesn't get here.
    fn set_dynamic_attributes(&mut self, entry: Entry, node: Node<'module>) {
        for field in node.fields() {
            let (key, item) = (field.key, field.item());
            let Some(&(_, mut name)) = DYNAMIC_ATTRIBUTES.iter().find(|attribute| attribute.0 == key) else { continue };
            if (node.kind(), key) == (Kind::SubrangeType, Key::Stride) {
                name = gimli::DW_AT_bit_stride;
            }
            let expression = node.follow(item).filter(|named| named.kind() == Kind::Expression);
            match expression.and_then(constant_of).map_or(item, Item::Integer) {
                // A flexible array has no count.
                Item::Integer(-1) if key == Key::Count => {}
                Item::Integer(value @ 0..) => self.set(entry, name, Value::Unsigned(value as u64)),
                Item::Integer(value) => self.set(entry, name, Value::Signed(value)),
                _ if let Some(code) = expression.and_then(translate) => self.set(entry, name, Value::Expression(code)),
                _ => self.set_reference(entry, name, node.follow(item)),
            }
        }
    }
}

/// The number that an expression is, as the bounds of a generic subrange are spelled.
fn constant_of(expression: Node) -> Option<i64> {
    let [operation, value] = expression.fields() else { return None };
    match (operation.item(), value.item()) {
        (Item::Integer(operation), Item::Integer(value)) if operation == gimli::DW_OP_consts.0.into() => Some(value),
        _ => None,
    }
}

/// The constant in a member's `extraData`, which may be wrapped in a list of one.
pub(super) fn constant_item(member: Node) -> Item {
    match member.node(Key::ExtraData).map(Node::fields) {
        Some([field]) if field.key == Key::Element => field.item(),
        _ => member.get(Key::ExtraData),
    }
}

/// The result type, then those of the parameters. `None` is void, or after the first `...`.
pub(super) fn signature_types(signature: Node<'_>) -> impl Iterator<Item = Option<Node<'_>>> {
    signature.node(Key::Types).into_iter().flat_map(Node::items).map(move |item| signature.follow(item))
}

/// A constant in the form that suits its type. The bits of `value` beyond the type's don't count.
pub(super) fn constant_value(value: i128, ty: Option<Node>) -> Value {
    let is_alias = |ty: &Node| {
        matches!(ty.integer(Key::Size), None | Some(0)) || stated_tag(*ty) == Some(gimli::DW_TAG_enumeration_type)
    };
    let aliases = std::iter::successors(ty, |ty| if is_alias(ty) { ty.node(Key::BaseType) } else { None });
    let base = aliases.take(ALIAS_LIMIT).find(|ty| ty.integer(Key::Encoding).is_some());
    let encoding = base.and_then(|base| base.integer(Key::Encoding)).map(|number| gimli::DwAte(number as u8));
    // The constant is the bytes in memory, which a debugger would take for the number that they mean.
    let is_swapped = base.is_some_and(|base| flags::BIG_ENDIAN.is_on(base));
    let bits = ty.and_then(Node::size_in_bits).unwrap_or(64);
    match encoding {
        _ if bits > 64 || is_swapped => Value::Block(value.to_le_bytes()[..bits.div_ceil(8).min(16) as usize].to_vec()),
        Some(gimli::DW_ATE_boolean) => Value::Unsigned(value as u64 & 1),
        Some(gimli::DW_ATE_signed | gimli::DW_ATE_signed_char) => {
            Value::Signed(clew_engine::sign_extend(value as i64, bits as u32))
        }
        _ => Value::Unsigned(clew_engine::zero_extend(value as i64, bits as u32) as u64),
    }
}

/// Whether this is a part of each object of a type, or something else that nothing outside the type refers to.
pub(super) fn is_field(node: Node) -> bool {
    node.kind() == Kind::DerivedType
        && !flags::STATIC_MEMBER.is_on(node)
        && matches!(stated_tag(node), Some(gimli::DW_TAG_member | gimli::DW_TAG_inheritance | gimli::DW_TAG_friend))
}
