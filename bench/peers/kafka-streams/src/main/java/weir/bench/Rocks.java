package weir.bench;

import java.util.Map;
import org.apache.kafka.streams.state.RocksDBConfigSetter;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.BloomFilter;
import org.rocksdb.Cache;
import org.rocksdb.CompactionStyle;
import org.rocksdb.CompressionType;
import org.rocksdb.Filter;
import org.rocksdb.IndexType;
import org.rocksdb.LRUCache;
import org.rocksdb.WriteBufferManager;

/** Tunes RocksDB for look-ups of single keys, within one allowance of memory that all stores share. */
public final class Rocks implements RocksDBConfigSetter {
  /** The setting that holds the allowance, in MiB. */
  static final String MEMORY = "bench.rocksdb.mib";

  private record Shared(Cache cache, WriteBufferManager memtables, long memtableBytes) {}

  private static Shared shared;

  private final Filter filter = new BloomFilter(10);

  /** Memtables are charged to the cache, and may take a third of it. */
  private static synchronized Shared shared(Map<String, Object> settings) {
    if (shared == null) {
      long bytes = Long.parseLong(settings.get(MEMORY).toString()) << 20;
      var cache = new LRUCache(bytes, -1, false, 0.4);
      shared = new Shared(cache, new WriteBufferManager(bytes / 3, cache), bytes / 32);
    }
    return shared;
  }

  @Override
  public void setConfig(String store, org.rocksdb.Options options, Map<String, Object> settings) {
    Shared memory = shared(settings);
    options.setTableFormatConfig(tables((BlockBasedTableConfig) options.tableFormatConfig(), memory.cache()));
    options.setWriteBufferManager(memory.memtables());
    options.setWriteBufferSize(memory.memtableBytes());
    options.setMemtablePrefixBloomSizeRatio(0.02);
    options.setMemtableWholeKeyFiltering(true);
    // Levels leave fewer files to search than Streams' default, the universal style.
    options.setCompactionStyle(CompactionStyle.LEVEL);
    options.setMaxBytesForLevelBase(4 * memory.memtableBytes());
    options.setCompressionType(CompressionType.NO_COMPRESSION);
  }

  /** Filters and indexes are cut into small blocks, which the cache keeps ahead of data. */
  private BlockBasedTableConfig tables(BlockBasedTableConfig tables, Cache cache) {
    return tables.setBlockCache(cache)
        .setFilterPolicy(filter)
        .setIndexType(IndexType.kTwoLevelIndexSearch)
        .setPartitionFilters(true)
        .setCacheIndexAndFilterBlocks(true)
        .setCacheIndexAndFilterBlocksWithHighPriority(true)
        .setPinTopLevelIndexAndFilter(true)
        .setPinL0FilterAndIndexBlocksInCache(true);
  }

  @Override
  public void close(String store, org.rocksdb.Options options) {
    filter.close();
  }
}
