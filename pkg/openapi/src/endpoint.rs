//! The handlers of one path, each with its description.

use axum::handler::Handler;
use axum::routing::{self, MethodRouter};

use crate::{Content, Input, Operation, Output};

/// A handler whose arguments and result describe themselves.
pub trait Signature<Arguments> {
    /// Adds what they say to the operation.
    fn describe(operation: &mut Operation);
}

macro_rules! signature {
    ($($argument:ident),*) => {
        impl<F, R, $($argument: Input),*> Signature<($($argument,)*)> for F
        where
            F: FnOnce($($argument),*) -> R,
            R: Future<Output: Output>,
        {
            fn describe(operation: &mut Operation) {
                // The result comes first, so that arguments can refuse with its error type.
                R::Output::describe(operation);
                $($argument::describe(operation);)*
            }
        }
    };
}

signature!();
signature!(A);
signature!(A, B);
signature!(A, B, C);

/// What answers on one path.
#[derive(Debug)]
#[must_use]
pub struct Endpoint<S> {
    pub(crate) router: MethodRouter<S>,
    pub(crate) operations: Vec<Operation>,
    pub(crate) is_served: bool,
}

macro_rules! method {
    ($(#[$doc:meta])* $name:ident as $method:literal $(, $note:literal)?) => {
        $(#[$doc])*
        pub fn $name<H, T: 'static, Arguments, S: Clone + Send + Sync + 'static>(
            id: &'static str,
            summary: &'static str,
            handler: H,
        ) -> Endpoint<S>
        where
            H: Handler<T, S> + Signature<Arguments>,
        {
            let notes = vec![$($note)?];
            let mut operation =
                Operation { method: $method, id, summary, notes, ..Operation::default() };
            H::describe(&mut operation);
            Endpoint { router: routing::$name(handler), operations: vec![operation], is_served: true }
        }
    };
}

method!(
    /// A handler of GET and HEAD. The `id` is the name that generated clients give it.
    get as "get"
);
method!(
    /// A handler of POST.
    post as "post"
);
method!(
    /// A handler of PUT.
    put as "put"
);
method!(
    /// A handler of DELETE.
    delete as "delete"
);
method!(
    /// A handler of all methods, for which OpenAPI has no word.
    any as "get", "Any other method is answered in the same way."
);

impl<S: Clone + Send + Sync + 'static> Endpoint<S> {
    /// With the methods of `other` too.
    pub fn or(mut self, other: Self) -> Self {
        self.operations.extend(other.operations);
        Self { router: self.router.merge(other.router), ..self }
    }

    /// Says more about each of its methods so far.
    pub fn described(mut self, describe: impl Fn(&mut Operation) -> &mut Operation) -> Self {
        for operation in &mut self.operations {
            describe(operation);
        }
        self
    }

    /// Short for [`Operation::gives`] with the status 200.
    pub fn gives(self, media_type: &'static str) -> Self {
        self.described(|it| it.gives(200, Content::of(media_type)))
    }

    /// Short for [`Operation::refuses`].
    pub fn refuses(self, status: u16, cause: &'static str) -> Self {
        self.described(|it| it.refuses(status, cause))
    }

    /// Gives its handlers a layer or a fallback.
    pub fn wrapped(self, wrap: impl FnOnce(MethodRouter<S>) -> MethodRouter<S>) -> Self {
        Self { router: wrap(self.router), ..self }
    }

    /// Leaves it out of the router unless `is_served`. It is in the document either way.
    pub fn served_if(self, is_served: bool) -> Self {
        Self { is_served, ..self }
    }
}
