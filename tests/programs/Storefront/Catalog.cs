using Microsoft.EntityFrameworkCore;
using Microsoft.Extensions.Caching.Memory;

namespace Storefront;

sealed record Product(int Id, string Name, string Description, decimal Price);

sealed class ShopDb(DbContextOptions<ShopDb> options) : DbContext(options)
{
    public DbSet<Product> Products => Set<Product>();

    public static void Seed(IServiceProvider services)
    {
        using var scope = services.CreateScope();
        var db = scope.ServiceProvider.GetRequiredService<ShopDb>();
        db.Products.AddRange(Enumerable.Range(1, 100).Select(id =>
            new Product(id, $"Teapot {id}", $"Glazed stoneware, holds {id * 20} ml.", 9.5m + id)));
        db.SaveChanges();
    }
}

/// <summary>Too small for the whole catalog, so entries are evicted as well as expire.</summary>
sealed class ProductCache : IDisposable
{
    readonly MemoryCache cache = new(new MemoryCacheOptions
    {
        SizeLimit = 90,
        ExpirationScanFrequency = TimeSpan.FromMilliseconds(500),
    });

    public Task<Product?> Get(int id, Func<Task<Product?>> load) => cache.GetOrCreateAsync(id, entry =>
    {
        entry.SetSize(1).SetAbsoluteExpiration(TimeSpan.FromSeconds(1));
        return load();
    });

    public void Dispose() => cache.Dispose();
}

sealed class Catalog(ShopDb db, ProductCache cache)
{
    public async Task<Product> Find(int id) =>
        await cache.Get(id, () => db.Products.AsNoTracking().SingleOrDefaultAsync(product => product.Id == id))
        ?? throw new BadHttpRequestException($"no product {id}", StatusCodes.Status404NotFound);
}
