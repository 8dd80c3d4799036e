package weir.bench;

import java.util.Collection;
import org.apache.flink.state.rocksdb.RocksDBOptionsFactory;
import org.rocksdb.ColumnFamilyOptions;
import org.rocksdb.DBOptions;

/** Gives memtables a Bloom filter, for which Flink has no setting. A new key then skips their search. */
public final class MemtableFilter implements RocksDBOptionsFactory {
  @Override
  public DBOptions createDBOptions(DBOptions options, Collection<AutoCloseable> toClose) {
    return options;
  }

  @Override
  public ColumnFamilyOptions createColumnOptions(ColumnFamilyOptions options, Collection<AutoCloseable> toClose) {
    return options.setMemtablePrefixBloomSizeRatio(0.02).setMemtableWholeKeyFiltering(true);
  }
}
