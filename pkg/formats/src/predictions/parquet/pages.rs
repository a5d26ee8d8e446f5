//! The pages of a column, checked before the library sets memory aside for them.
//!
//! It would trust the sizes and counts in their headers, so a damaged one could claim gigabytes.

use std::io::Read;
use std::sync::Arc;

use bytes::Bytes;
use flate2::read::MultiGzDecoder;
use parquet::basic::{Compression, Encoding, Type};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;

use super::damaged;
use crate::limits::{LARGEST_PARQUET_PAGE, MIB};

pub(super) struct Pages {
    packed: SerializedPageReader<Bytes>,
    compression: Compression,
    kind: Type,
    has_dictionary: bool,
}

impl Pages {
    pub(super) fn of(file: &Arc<Bytes>, chunk: &ColumnChunkMetaData) -> Result<Self> {
        let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset());
        if [start, chunk.compressed_size()].iter().any(|n| !(0..=file.len() as i64).contains(n)) {
            return Err(damaged("a column lies outside the file"));
        }
        let as_stored = chunk.clone().into_builder().set_compression(Compression::UNCOMPRESSED);
        let packed = SerializedPageReader::new(Arc::clone(file), &as_stored.build()?, 0, None)?;
        let (compression, kind) = (chunk.compression(), chunk.column_type());
        Ok(Self { packed, compression, kind, has_dictionary: false })
    }

    /// What follows the first of these plain values, if it is whole.
    fn after_value<'a>(&self, values: &'a [u8]) -> Option<&'a [u8]> {
        let (length, rest) = values.split_first_chunk()?;
        match self.kind {
            Type::BYTE_ARRAY => rest.get(u32::from_le_bytes(*length) as usize..),
            Type::INT64 | Type::DOUBLE => values.get(8..),
            _ => Some(rest),
        }
    }

    /// Unpacks all of `page` but its first `plain` bytes.
    fn unpack(&self, page: &mut Bytes, plain: usize) -> Result<()> {
        let (levels, packed) =
            page.split_at_checked(plain).ok_or_else(|| damaged("a page is short"))?;
        let mut unpacked = levels.to_vec();
        let fits = match self.compression {
            _ if packed.is_empty() => true,
            Compression::UNCOMPRESSED => return Ok(()),
            Compression::SNAPPY if snap::raw::decompress_len(packed)? > LARGEST_PARQUET_PAGE => {
                false
            }
            Compression::SNAPPY => {
                unpacked.extend(snap::raw::Decoder::new().decompress_vec(packed)?);
                true
            }
            Compression::GZIP(_) => {
                let mut bytes = MultiGzDecoder::new(packed).take(LARGEST_PARQUET_PAGE as u64 + 1);
                bytes.read_to_end(&mut unpacked)? <= LARGEST_PARQUET_PAGE
            }
            _ => return Err(damaged("its compression is not snappy or gzip; write it with one")),
        };
        *page = unpacked.into();
        let too_large = || damaged(&format!("a page is over {} MiB", LARGEST_PARQUET_PAGE / MIB));
        fits.then_some(()).ok_or_else(too_large)
    }
}

impl PageReader for Pages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let Some(mut page) = self.packed.get_next_page()? else { return Ok(None) };
        match &mut page {
            Page::DictionaryPage { buf, num_values, .. } => {
                self.unpack(buf, 0)?;
                if (0..*num_values).try_fold(&buf[..], |rest, _| self.after_value(rest)).is_none() {
                    return Err(damaged("a dictionary has fewer values than it claims"));
                }
                self.has_dictionary = true;
            }
            Page::DataPage { buf, .. } => self.unpack(buf, 0)?,
            Page::DataPageV2 { is_compressed: false, .. } => {}
            Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, .. } => {
                self.unpack(buf, *def_levels_byte_len as usize + *rep_levels_byte_len as usize)?;
            }
        }
        match page.encoding() {
            Encoding::PLAIN => Ok(Some(page)),
            Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY if self.has_dictionary => {
                Ok(Some(page))
            }
            other => Err(damaged(&format!("a page is {other}, expected plain or a dictionary"))),
        }
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.packed.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.packed.skip_next_page()
    }
}

impl Iterator for Pages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}
