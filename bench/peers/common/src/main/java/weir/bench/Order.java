package weir.bench;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import com.fasterxml.jackson.module.blackbird.BlackbirdModule;
import java.io.IOException;
import java.io.UncheckedIOException;

/** The fields of an order that the job needs. Jackson skips the others without decoding them. */
@JsonIgnoreProperties(ignoreUnknown = true)
public final class Order {
  // Blackbird replaces reflection by generated calls, but only for setters and creators.
  private static final ObjectReader READER =
      new ObjectMapper().registerModule(new BlackbirdModule()).readerFor(Order.class);

  final Shop shop = new Shop();
  final Sales sales = new Sales();

  @JsonCreator
  public Order() {}

  static Order parse(byte[] json) {
    try {
      return READER.readValue(json);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public void setShop(String name) {
    shop.name = name;
  }

  public void setRegion(String region) {
    shop.region = region;
  }

  public void setCents(long cents) {
    sales.cents = cents;
  }

  public void setItems(long items) {
    sales.items = items;
  }
}
