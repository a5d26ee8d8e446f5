//! What is known of one method on one path.

use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator};

pub(crate) type MakeSchema = fn(&mut SchemaGenerator) -> Schema;

/// What a body holds.
#[derive(Debug, Clone, Copy)]
pub struct Content {
    pub(crate) media_type: &'static str,
    pub(crate) schema: Option<MakeSchema>,
}

impl Content {
    /// Plain text.
    pub const TEXT: Self = Self::of("text/plain");

    /// Anything of this media type.
    pub const fn of(media_type: &'static str) -> Self {
        Self { media_type, schema: None }
    }

    /// A `T` as JSON.
    pub const fn json<T: JsonSchema>() -> Self {
        Self { media_type: "application/json", schema: Some(SchemaGenerator::subschema_for::<T>) }
    }
}

/// All the ways to one status.
#[derive(Debug, Clone, Default)]
pub(crate) struct Outcome {
    pub(crate) causes: Vec<&'static str>,
    pub(crate) contents: Vec<Content>,
}

#[derive(Debug, Clone)]
pub(crate) struct PathParameter {
    pub(crate) name: &'static str,
    pub(crate) description: &'static str,
    pub(crate) example: &'static str,
}

/// The description of one method on one path.
#[derive(Debug, Clone, Default)]
pub struct Operation {
    pub(crate) method: &'static str,
    pub(crate) id: &'static str,
    pub(crate) summary: &'static str,
    pub(crate) notes: Vec<&'static str>,
    pub(crate) path_parameters: Vec<PathParameter>,
    pub(crate) query: Option<MakeSchema>,
    pub(crate) body: Option<Content>,
    pub(crate) outcomes: BTreeMap<u16, Outcome>,
    /// What the handler's error type writes.
    pub(crate) failure: Option<Content>,
    pub(crate) is_guarded: bool,
}

impl Operation {
    /// Adds a sentence to its description.
    pub fn note(&mut self, note: &'static str) -> &mut Self {
        self.notes.push(note);
        self
    }

    /// Says what a `{name}` in its path stands for.
    pub fn path_parameter(
        &mut self,
        name: &'static str,
        description: &'static str,
        example: &'static str,
    ) -> &mut Self {
        self.path_parameters.push(PathParameter { name, description, example });
        self
    }

    /// Says what the request's body holds.
    pub fn takes(&mut self, content: Content) -> &mut Self {
        self.body = Some(content);
        self
    }

    /// Adds a status that needs no explanation.
    pub fn gives(&mut self, status: u16, content: impl Into<Option<Content>>) -> &mut Self {
        self.outcomes.entry(status).or_default().contents.extend(content.into());
        self
    }

    /// Adds a status, and one of its causes.
    pub fn answers(&mut self, status: u16, content: Content, cause: &'static str) -> &mut Self {
        self.outcomes.entry(status).or_default().causes.push(cause);
        self.gives(status, content)
    }

    /// The same, for a status that comes with the handler's error type.
    pub fn refuses(&mut self, status: u16, cause: &'static str) -> &mut Self {
        self.answers(status, self.failure.unwrap_or(Content::TEXT), cause)
    }

    /// Says that it asks for the bearer token, if the server has one.
    pub fn guarded(&mut self) -> &mut Self {
        self.is_guarded = true;
        self.answers(401, Content::TEXT, "The server has a token, and this is missing or wrong.")
    }
}
