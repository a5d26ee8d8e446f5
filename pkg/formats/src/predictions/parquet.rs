//! A Parquet table, whose ids are a column or the index that pandas gave it.

mod pages;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::{ConvertedType, Type};
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{ByteArrayType, DataType, DoubleType, FloatType, Int32Type, Int64Type};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ColumnChunkMetaData, FileMetaData, ParquetMetaDataReader};
use serde::Deserialize;
use serde_json::Value;

use super::{ById, Cell, allow, columns};
use crate::excerpt;
use pages::Pages;

pub(super) const MAGIC: &[u8] = b"PAR1";

/// What pandas calls an index without a name.
const UNNAMED_INDEX: &str = "__index_level_0__";

/// Gives the cell of each row in turn.
type Cells = Box<dyn FnMut() -> Result<Cell>>;

/// An index of evenly spaced numbers, which pandas describes and does not store.
#[derive(Deserialize)]
struct RangeIndex {
    name: Option<String>,
    start: i64,
    step: i64,
}

pub(super) fn read(file: Vec<u8>, table: &mut ById) -> Result<(), String> {
    // The library asserts some of what it expects of a file.
    match catch_unwind(AssertUnwindSafe(|| read_rows(file, table))) {
        Ok(Ok(())) => Ok(()),
        Ok(Err(Problem::Content(problem))) => Err(problem),
        Ok(Err(Problem::Format(error))) => {
            let cause = error.to_string();
            let cause = cause.trim_start_matches("Parquet error: ");
            Err(format!("cannot be read as Parquet: {}", cause.escape_debug()))
        }
        Err(_) => Err("cannot be read as Parquet: it is damaged".into()),
    }
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Problem {
    #[error(transparent)]
    Format(#[from] ParquetError),
    #[error("{0}")]
    Content(String),
}

pub(super) fn read_rows(file: Vec<u8>, table: &mut ById) -> Result<(), Problem> {
    let file = &Arc::new(Bytes::from(file));
    let metadata = ParquetMetaDataReader::new().parse_and_finish(&**file)?;
    allow(metadata.file_metadata().num_rows().unsigned_abs()).map_err(Problem::Content)?;
    let pandas = pandas_metadata(metadata.file_metadata());
    let range = RangeIndex::deserialize(&pandas["index_columns"][0]).ok();
    let stored = metadata.file_metadata().schema_descr().columns();
    let names = stored.iter().map(|column| column.name());
    let names = names.map(|name| if name == UNNAMED_INDEX { "" } else { name });
    let range_name = range.as_ref().map(|range| range.name.as_deref().unwrap_or_default());
    // An index comes first, as it does in a table that is written as text.
    let mut order: Vec<_> = names.chain(range_name).enumerate().collect();
    order.sort_by_key(|&(place, name)| place < stored.len() && pandas["index_columns"][0] != name);
    let names: Vec<_> = order.iter().map(|&(_, name)| name).collect();
    let chosen = columns::choose(&names, table.quantity).map_err(Problem::Content)?;
    if is_of_times(&pandas, names[chosen[1]]) {
        let (name, expected) = (excerpt(names[chosen[1]]), table.quantity.expected());
        return Err(Problem::Content(format!(
            "the column {name} holds times, expected {expected}"
        )));
    }

    for group in metadata.row_groups() {
        let [ids, values] =
            chosen.map(|column| match (group.columns().get(order[column].0), &range) {
                (Some(chunk), _) => cells(file, chunk),
                (None, Some(range)) => Ok(range.cells_from(table.rows)),
                (None, None) => Err(damaged("a column is missing")),
            });
        let (mut ids, mut values) = (ids?, values?);
        for _ in 0..group.num_rows() {
            table.insert(&ids()?, &values()?).map_err(Problem::Content)?;
        }
    }
    Ok(())
}

fn pandas_metadata(file: &FileMetaData) -> Value {
    let pair = file.key_value_metadata().into_iter().flatten().find(|pair| pair.key == "pandas");
    pair.and_then(|pair| serde_json::from_str(pair.value.as_ref()?).ok()).unwrap_or_default()
}

/// A timedelta is stored as a bare count of a unit that only the metadata names.
fn is_of_times(pandas: &Value, name: &str) -> bool {
    let mut columns = pandas["columns"].as_array().into_iter().flatten();
    let column = columns.find(|column| column["field_name"] == name);
    column.and_then(|column| column["numpy_type"].as_str()).is_some_and(|kind| {
        ["timedelta", "datetime", "duration"].iter().any(|time| kind.starts_with(time))
    })
}

impl RangeIndex {
    fn cells_from(&self, row: u64) -> Cells {
        let (start, step, mut row) = (self.start, self.step, row.cast_signed());
        Box::new(move || {
            let id = step.checked_mul(row).and_then(|distance| start.checked_add(distance));
            row += 1;
            id.map(Cell::Integer).ok_or_else(|| damaged("the index overflows"))
        })
    }
}

fn cells(file: &Arc<Bytes>, chunk: &ColumnChunkMetaData) -> Result<Cells> {
    let column = chunk.column_descr();
    let is_plain = column.max_rep_level() == 0 && column.type_scale() <= 0;
    match column.physical_type() {
        // Slurm's job ids are of this type.
        Type::INT32 if is_plain && column.converted_type() == ConvertedType::UINT_32 => {
            typed::<Int32Type>(file, chunk, |n| Cell::Integer(n.cast_unsigned().into()))
        }
        Type::INT32 if is_plain => typed::<Int32Type>(file, chunk, |n| Cell::Integer(n.into())),
        Type::INT64 if is_plain => typed::<Int64Type>(file, chunk, Cell::Integer),
        Type::FLOAT if is_plain => typed::<FloatType>(file, chunk, |n| Cell::Real(n.into())),
        Type::DOUBLE if is_plain => typed::<DoubleType>(file, chunk, Cell::Real),
        Type::BYTE_ARRAY if is_plain => {
            typed::<ByteArrayType>(file, chunk, |text| Cell::text(text.data()))
        }
        _ => Err(damaged(&format!(
            "the column {} holds no integers, floats of 32 or 64 bits, or text",
            column.name()
        ))),
    }
}

fn typed<T: DataType>(
    file: &Arc<Bytes>,
    chunk: &ColumnChunkMetaData,
    cell: fn(T::T) -> Cell,
) -> Result<Cells> {
    let pages = Box::new(Pages::of(file, chunk)?);
    let mut reader = ColumnReaderImpl::<T>::new(chunk.column_descr_ptr(), pages);
    let (mut levels, mut values) = (Vec::new(), Vec::new());
    Ok(Box::new(move || {
        levels.clear();
        match reader.read_records(1, Some(&mut levels), None, &mut values)? {
            (1, ..) => Ok(values.pop().map_or(Cell::Empty, cell)),
            _ => Err(damaged("a column ends early")),
        }
    }))
}

fn damaged(problem: &str) -> ParquetError {
    ParquetError::General(problem.into())
}
